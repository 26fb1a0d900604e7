// The gradient of one call, as further calls. Eager code, graphs and hosts all come through here.
#pragma once

#include "runtime/invocation.hpp"

namespace opdock {

class Lowering;

/// Issues what a vjp invocation comes to. With `lowering`, backward kernels come first; without,
/// only formulas serve, whose calls can be differentiated in turn.
Tensors expand_vjp(const Invocation& invocation, Lowering* lowering);

/// Issues a vjp invocation. `outputs` and `cotangents` are flat; a null cotangent is zero.
Tensors dispatch_vjp(const Op& op, Args inputs, const Attrs& attrs, ScalarRule scalars,
                     std::span<const Tensor> outputs, std::span<const Tensor> cotangents,
                     const std::vector<bool>& wanted);

/// `gradient`, or a copy where it shares memory with another tensor or repeats elements.
Tensor with_own_memory(Tensor gradient);

/// Throws unless `cotangent` suits a result of this type.
void check_cotangent(std::string_view name, const Tensor& cotangent, const TensorType& type);

}  // namespace opdock
