// opdock run
#include <opdock/autograd.hpp>

#include "cli/arguments.hpp"
#include "cli/elements.hpp"
#include "cli/output_files.hpp"
#include "cli/text.hpp"
#include "runtime/layout.hpp"
#include "schema/json.hpp"
#include "schema/names.hpp"
#include "schema/text.hpp"

namespace opdock::cli {
namespace {

struct Result {
  std::string name;
  Tensor tensor;
  bool takes_cotangent = false;
};

using Results = std::vector<Result>;

TensorLists read_inputs(const OpSchema& op, const Attrs& attrs, const RunOptions& options) {
  const std::vector<std::vector<std::string>> words = assign_words(op, options.inputs);
  std::vector<std::vector<Input>> inputs(words.size());
  for (size_t index = 0; index < words.size(); ++index) {
    for (const std::string& word : words[index]) {
      const std::string subject = op.name + ": " + label_of(op.inputs[index], inputs[index].size());
      inputs[index].push_back(read_input(word, subject));
    }
  }
  return settle_dtypes(op, inputs, attrs.bound()->values, find_dtype(options.dtype));
}

/// The visible outputs, then the inputs that the op has written to.
Results forward(const Op& op, const TensorLists& inputs, const Attrs& attrs) {
  const std::vector<Arg> args = to_args(inputs);
  const Tensors outputs = call_all(op, args, attrs);
  const std::vector<size_t> counts = output_counts(op, args);
  Results results;
  auto next = outputs.begin();
  for (size_t index = 0; index < counts.size(); ++index) {
    const ArgSchema& output = op.schema->outputs[index];
    for (size_t item = 0; item < counts[index]; ++item, ++next) {
      if (output.hidden) continue;
      results.push_back(
          {label_of(output, item), *next, output.differentiable && is_floating(next->dtype())});
    }
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ArgSchema& input = op.schema->inputs[index];
    for (size_t item = 0; input.is_mutable && item < inputs[index].size(); ++item) {
      results.push_back({label_of(input, item), inputs[index][item]});
    }
  }
  return results;
}

Tensor read_cotangent(const OpSchema& op, const std::string& word, const Result& output) {
  const std::string subject = fmt::format("{}: --sens for {}", op.name, output.name);
  const Tensor& like = output.tensor;
  const Tensor given = to_tensor(read_input(word, subject), like.dtype(), subject);
  if (given.rank() == 0) return Tensor::scalar(real_at(given, 0));
  if (!same_dims(given.shape(), like.shape())) {
    fail(ErrorKind::value, "{} has shape {}, expected {}", subject, format_shape(given.shape()),
         format_shape(like.shape()));
  }
  return given.to(like.device());
}

Tensors read_cotangents(const OpSchema& op, std::span<const std::string> words,
                        const Results& outputs) {
  if (words.empty()) return {};
  std::vector<std::string> names;
  for (const Result& output : outputs) {
    if (output.takes_cotangent) names.push_back(output.name);
  }
  if (words.size() != names.size()) {
    fail(ErrorKind::value, "{}: got {} --sens, expected one per differentiable output ({})",
         op.name, words.size(), names.empty() ? "it has none" : joined(names));
  }
  Tensors cotangents;
  auto word = words.begin();
  for (const Result& output : outputs) {
    cotangents.push_back(output.takes_cotangent ? read_cotangent(op, *word++, output) : Tensor());
  }
  return cotangents;
}

Results backward(const Op& op, TensorLists inputs, const Attrs& attrs,
                 std::span<const std::string> sens) {
  infer(op, to_args(inputs), attrs);  // a wrong call's own error comes first
  Results results;
  Tensors points;
  std::vector<Tensor*> places;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ArgSchema& input = op.schema->inputs[index];
    for (size_t item = 0; item < inputs[index].size(); ++item) {
      Tensor& tensor = inputs[index][item];
      if (!input.differentiable || !is_floating(tensor.dtype())) continue;
      results.push_back({label_of(input, item)});
      points.push_back(tensor);
      places.push_back(&tensor);
    }
  }
  if (points.empty()) {
    fail(ErrorKind::type, "{}: there is no gradient: no input is both floating and differentiable",
         op.schema->name);
  }
  Results outputs;
  Pullback pullback(
      [&](std::span<const Tensor> traced) {
        for (size_t index = 0; index < traced.size(); ++index) *places[index] = traced[index];
        outputs = forward(op, inputs, attrs);
        Tensors tensors;
        for (const Result& output : outputs) tensors.push_back(output.tensor);
        return tensors;
      },
      points);
  const Tensors gradients = pullback(read_cotangents(*op.schema, sens, outputs));
  for (size_t index = 0; index < results.size(); ++index) results[index].tensor = gradients[index];
  return results;
}

void print_json(const Results& results) {
  write_output("{\"outputs\": [");
  for (const Result& result : results) {
    const Tensor& tensor = result.tensor;
    print(R"({}{{"name": {}, "dtype": "{}", "shape": [{}], "values": [)",
          &result == results.data() ? "" : ", ", json::quote(result.name), name_of(tensor.dtype()),
          joined(tensor.shape(), ", ", [](int64_t size) { return std::to_string(size); }));
    for (int64_t index = 0; index < tensor.size(); ++index) {
      if (index > 0) write_output(", ");
      write_output(element_text(tensor, index, true));
    }
    write_output("]}");
  }
  write_output("]}\n");
}

void print_text(const Results& results, const RunOptions& options) {
  constexpr int64_t most_printed = 1000;
  for (size_t index = 0; index < results.size(); ++index) {
    const Result& result = results[index];
    print("{}{}: {} {}\n", options.grad ? "gradient of " : "", result.name,
          type_text(result.tensor),
          options.output_files.empty() ? "= " + nested_text(result.tensor, most_printed)
                                       : "saved in " + options.output_files[index]);
  }
}

void save(const OpSchema& op, const Results& results, std::span<const std::string> paths) {
  if (paths.size() != results.size()) {
    fail(ErrorKind::value, "{}: got {} -o, expected one per result ({})", op.name, paths.size(),
         joined(results, ", ", [](const Result& result) { return result.name; }));
  }
  Tensors tensors;
  for (const Result& result : results) tensors.push_back(result.tensor);
  save_all(paths, tensors);
}

}  // namespace

ExitStatus run_command(const RunOptions& options) {
  const Op& op = find_op(options);
  const Attrs attrs(op, parse_attrs(*op.schema, options.attrs));
  const Device device = parse_device(options.device);
  require_device(device);
  TensorLists inputs = read_inputs(*op.schema, attrs, options);
  for (Tensors& list : inputs) {
    for (Tensor& tensor : list) tensor = tensor.to(device);
  }

  Results results =
      options.grad ? backward(op, inputs, attrs, options.sens) : forward(op, inputs, attrs);
  for (Result& result : results) result.tensor = result.tensor.to(Device{}).contiguous();
  synchronize(device);

  if (!options.output_files.empty()) save(*op.schema, results, options.output_files);
  if (options.json) {
    print_json(results);
  } else {
    print_text(results, options);
  }
  return done;
}

}  // namespace opdock::cli
