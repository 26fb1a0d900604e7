#include <opdock/autograd.hpp>

#include <algorithm>

#include "runtime/autograd/tape.hpp"
#include "runtime/autograd/vjp.hpp"
#include "runtime/builtins.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

/// What a scalar input becomes: float32, or float64 beside such an input, on the inputs' device.
TensorType type_for_scalars(std::span<const Tensor> inputs) {
  TensorType type;
  for (const Tensor& input : inputs) {
    if (!input || input.is_scalar()) continue;
    type.device = input.device();
    if (input.dtype() == DType::float64) type.dtype = DType::float64;
  }
  return type;
}

void check_floating(const Tensor& tensor, std::string_view role, size_t index) {
  if (!tensor || !is_floating(tensor.dtype())) {
    fail(ErrorKind::type, "grad: {} {} is {}, expected a floating tensor; it has no gradient", role,
         index, tensor ? name_of(tensor.dtype()) : "null");
  }
}

}  // namespace

Pullback::Pullback(const Function& function, std::span<const Tensor> inputs,
                   std::span<const Tensor> parameters)
    : tape_(std::make_shared<Tape>()) {
  Tensors watched;
  for (const Tensor& input : inputs) {
    check_floating(input, "input", watched.size());
    watched.push_back(
        tape_->watch(input.is_scalar() ? filled(input, type_for_scalars(inputs)) : input));
    types_.push_back(type_of(watched.back()));
  }
  for (size_t index = 0; index < parameters.size(); ++index) {
    check_floating(parameters[index], "parameter", index);
    tape_->watch_by_identity(parameters[index]);
    types_.push_back(type_of(parameters[index]));
  }
  outputs_ = tape_->run([&] { return function(watched); });
}

Tensors Pullback::operator()(std::span<const Tensor> sens, bool keep) {
  if (!sens.empty() && sens.size() != outputs_.size()) {
    fail(ErrorKind::value, "grad: sens has {} tensors, expected {} (one per output)", sens.size(),
         outputs_.size());
  }
  Tensors seeds(outputs_.size());
  for (size_t index = 0; index < seeds.size(); ++index) {
    const Tensor& output = outputs_[index];
    if (!output || output.is_scalar() || !is_floating(output.dtype())) continue;
    const Tensor given = sens.empty() || !sens[index] ? Tensor::scalar(1) : sens[index];
    seeds[index] = given.is_scalar() ? filled(given, type_of(output)) : given;
    check_cotangent("grad", seeds[index], type_of(output));
  }
  Tensors gradients = tape_->backward(seeds, keep);
  seeds.clear();
  for (size_t index = 0; index < gradients.size(); ++index) {
    Tensor& gradient = gradients[index];
    gradient = with_own_memory(gradient ? std::move(gradient) : zeros(types_[index]));
  }
  return gradients;
}

Tensors grad(const Function& function, std::span<const Tensor> inputs,
             std::span<const Tensor> sens) {
  return Pullback(function, inputs)(sens);
}

Tensor stop_gradient(const Tensor& tensor) {
  if (tensor.is_scalar()) return tensor;
  Tensor result;
  dispatch({.action = Action::stop_gradient, .args = {tensor}}, {&result, 1});
  return result;
}

Tensors with_gradient(const Function& forward, const Function& backward,
                      std::span<const Tensor> inputs) {
  if (!thread_state.trace) return forward(inputs);
  Tensors constants(inputs.size());
  std::transform(inputs.begin(), inputs.end(), constants.begin(), stop_gradient);
  Tensors results = forward(constants);
  std::transform(results.begin(), results.end(), results.begin(), stop_gradient);
  Tensors outputs(results.size());
  dispatch({.action = Action::with_gradient, .args = {inputs, results}, .gradient = &backward},
           outputs);
  return outputs;
}

}  // namespace opdock
