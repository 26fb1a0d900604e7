// Reverse-mode gradients. They nest with each other and with jit, in any order.
#pragma once

#include <opdock/call.hpp>

#include <functional>

namespace opdock {

using Function = std::function<Tensors(std::span<const Tensor>)>;

/// The gradients of one call. `outputs` and `cotangents` are flat, as in `run_into`, and a null
/// cotangent is zero. `wanted` and the result have an entry per input tensor, lists flattened; the
/// result is null where it is not wanted. Each gradient is new, with its input's shape and dtype.
Tensors vjp(const Op& op, Args inputs, const Attrs& attrs, std::span<const Tensor> outputs,
            std::span<const Tensor> cotangents, const std::vector<bool>& wanted);

/// Whether `vjp` reads the values of this input or output. For the others a `placeholder` will do.
bool vjp_reads(const Op& op, OperandRef operand);

class Tape;

/// A function's results, and the way back from them.
class Pullback {
 public:
  /// Runs `function` on `inputs`, which count by position. `parameters` are tensors that it uses
  /// without taking them as arguments; they count by identity. All must be floating. A scalar
  /// input becomes a float32 tensor, or float64 beside such an input.
  Pullback(const Function& function, std::span<const Tensor> inputs,
           std::span<const Tensor> parameters = {});

  const Tensors& outputs() const { return outputs_; }

  /// The gradients of the inputs, then of the parameters. `sens` is empty or has an entry per
  /// output, where null means ones and a scalar fills the shape. Saved tensors are freed on the
  /// way, so this runs once, unless `keep` is set.
  Tensors operator()(std::span<const Tensor> sens = {}, bool keep = false);

 private:
  std::shared_ptr<Tape> tape_;
  Tensors outputs_;
  std::vector<TensorType> types_;  // of the gradients
};

/// The gradients of `function` at `inputs`.
Tensors grad(const Function& function, std::span<const Tensor> inputs,
             std::span<const Tensor> sens = {});

/// `forward(inputs)`, with a gradient of the caller's own. `backward` gets the inputs, the outputs
/// and a cotangent per output, and gives a gradient, or null for none, per input.
Tensors with_gradient(const Function& forward, const Function& backward,
                      std::span<const Tensor> inputs);

/// The same values, as a constant to every `grad`.
Tensor stop_gradient(const Tensor& tensor);

}  // namespace opdock
