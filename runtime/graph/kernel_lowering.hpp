// Turns the call of one kernel into primitives.
#pragma once

#include "runtime/graph/kernel_choice.hpp"
#include "runtime/graph/lowering.hpp"

namespace opdock {

/// `operands` and the result follow the kernel's reads and writes. `needed` is empty for all, or
/// says which tensors of each write are; the others may come back null.
std::vector<Tensors> lower_kernel(Lowering& lowering, const CheckedCall& call, const Kernel& kernel,
                                  const std::vector<Tensors>& operands,
                                  const std::vector<std::vector<bool>>& needed);

Tensor lower_plain_reduction(Lowering& lowering, const CheckedCall& call);

}  // namespace opdock
