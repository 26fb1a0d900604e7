// The results of a call, with their names.
#pragma once

#include "cli/arguments.hpp"

namespace opdock::cli {

struct Named {
  std::string name;
  Tensor tensor;
  const ArgSchema* argument = nullptr;
  size_t item = 0;  // in a variadic argument

  /// Whether an output takes a cotangent, or an input has a gradient.
  bool is_differentiable() const { return argument->differentiable && is_floating(tensor.dtype()); }
};

using NamedTensors = std::vector<Named>;

Tensors tensors_of(const NamedTensors& named);

/// Every input tensor, lists flattened.
NamedTensors named_inputs(const OpSchema& op, const TensorLists& inputs);

/// Calls the op, and gives every output, hidden ones too.
NamedTensors call_for_all_outputs(const Op& op, const TensorLists& inputs, const Attrs& attrs);

/// Calls the op, and gives the visible outputs, then the inputs that it has written to.
NamedTensors call_for_results(const Op& op, const TensorLists& inputs, const Attrs& attrs);

/// Makes each row-major on the CPU, and throws the device's faults.
void bring_to_cpu(NamedTensors& results, Device device);

}  // namespace opdock::cli
