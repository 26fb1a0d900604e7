#include "cli/results.hpp"

#include "schema/names.hpp"

namespace opdock::cli {

Tensors tensors_of(const NamedTensors& named) {
  Tensors tensors;
  tensors.reserve(named.size());
  for (const Named& each : named) tensors.push_back(each.tensor);
  return tensors;
}

NamedTensors named_inputs(const OpSchema& op, const TensorLists& inputs) {
  NamedTensors named;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ArgSchema& input = op.inputs[index];
    for (size_t item = 0; item < inputs[index].size(); ++item) {
      named.push_back({label_of(input, item), inputs[index][item], &input, item});
    }
  }
  return named;
}

NamedTensors call_for_all_outputs(const Op& op, const TensorLists& inputs, const Attrs& attrs) {
  const std::vector<Arg> args = to_args(inputs);
  const Tensors outputs = call_all(op, args, attrs);
  const std::vector<size_t> counts = output_counts(op, args);
  NamedTensors results;
  for (size_t index = 0; index < counts.size(); ++index) {
    const ArgSchema& output = op.schema->outputs[index];
    for (size_t item = 0; item < counts[index]; ++item) {
      results.push_back({label_of(output, item), outputs[results.size()], &output, item});
    }
  }
  return results;
}

NamedTensors call_for_results(const Op& op, const TensorLists& inputs, const Attrs& attrs) {
  NamedTensors results = call_for_all_outputs(op, inputs, attrs);
  std::erase_if(results, [](const Named& result) { return result.argument->hidden; });
  for (Named& input : named_inputs(*op.schema, inputs)) {
    if (input.argument->is_mutable) results.push_back(std::move(input));
  }
  return results;
}

void bring_to_cpu(NamedTensors& results, Device device) {
  for (Named& result : results) result.tensor = result.tensor.to(Device{}).contiguous();
  synchronize(device);
}

}  // namespace opdock::cli
