#include "cli/check/subject.hpp"

#include <algorithm>

#include "cli/check/compare.hpp"
#include "cli/check/watched_op.hpp"
#include "cli/text.hpp"
#include "runtime/layout.hpp"
#include "schema/infer.hpp"
#include "schema/names.hpp"

namespace opdock::cli {
namespace {

Verdict as_verdict(const char* check, std::optional<std::string> message) {
  return message ? Verdict({check, std::move(*message)}) : std::nullopt;
}

/// A kernel's fault may also make the runtime refuse its result, and then says more.
template <class Run>
Verdict watch(const Run& run) {
  take_watched_fault();
  try {
    run();
  } catch (const Error&) {
    if (Verdict verdict = take_watched_fault()) return verdict;
    throw;
  }
  return take_watched_fault();
}

Reference forward_of(const Op& op, Device device, std::string says, Case test) {
  return {std::move(says),
          [&op, device](const Case& each) { return run_forward(op, each, device); },
          std::move(test)};
}

bool has_decided_sizes(const OpSchema& op) {
  return std::ranges::any_of(op.outputs, [](const ArgSchema& output) {
    return output.shape &&
           std::ranges::count(*output.shape, DimRule::Kind::dynamic, &DimRule::kind);
  });
}

/// The axes [first, first + count) of a tensor that the op's `batch` symbol stands for.
struct BatchAxes {
  int first = 0, count = 0;
};

BatchAxes batch_axes(const OpSchema& op, const ArgSchema& argument, const Tensor& tensor) {
  for (const auto* arguments : {&op.inputs, &op.outputs}) {
    const int model = index_of(*arguments, argument.like);
    if (model >= 0) return batch_axes(op, (*arguments)[model], tensor);
  }
  if (!argument.shape) return {};
  const std::vector<DimRule>& rules = *argument.shape;
  const auto pack = std::ranges::find(rules, DimRule::Kind::pack, &DimRule::kind);
  if (pack == rules.end() || pack->symbol != op.batch) return {};
  return {int(pack - rules.begin()), tensor.rank() + 1 - int(rules.size())};
}

Shape batch_shape(const OpSchema& op, const Case& test) {
  for (size_t index = 0; index < test.inputs.size(); ++index) {
    for (const Tensor& tensor : test.inputs[index]) {
      const auto [first, count] = batch_axes(op, op.inputs[index], tensor);
      if (count > 0) return to_shape(tensor.shape().subspan(first, count));
    }
  }
  return {};
}

std::optional<std::string> compare_entry(const Subject& subject, const Case& test,
                                         NamedTensors whole, int axis, int64_t entry) {
  const OpSchema& op = subject.schema();
  const auto narrow = [&](const ArgSchema& argument, Tensor& tensor) {
    const auto [first, count] = batch_axes(op, argument, tensor);
    if (axis < count) tensor = slice(tensor, first + axis, entry, 1);
  };
  Case alone = test;
  for (size_t index = 0; index < alone.inputs.size(); ++index) {
    for (Tensor& tensor : alone.inputs[index]) narrow(op.inputs[index], tensor);
  }
  for (Named& result : whole) narrow(*result.argument, result.tensor);
  return disagreement(op.check, alone, whole,
                      forward_of(subject.op, subject.device, "on its own it gives", alone));
}

Literal to_literal(const ExampleTensor& tensor) {
  Literal literal{.shape = tensor.shape};
  const bool is_exact = !tensor.integers.empty();
  for (size_t at = 0; at < tensor.values.size(); ++at) {
    literal.numbers.push_back({is_exact ? NumberKind::integer : NumberKind::real, tensor.values[at],
                               is_exact ? tensor.integers[at] : 0});
  }
  return literal;
}

}  // namespace

bool has_kernel(const Op& op, std::span<const DType> types, DeviceKind device, bool backward) {
  for (size_t index = 0; index < op.kernels.size(); ++index) {
    const KernelSchema& kernel = op.schema->kernels[index];
    if (kernel.device == device && kernel.is_backward() == backward &&
        op.kernels[index].contains(join_dtypes(types))) {
      return true;
    }
  }
  return false;
}

bool can_run(const Op& op, std::span<const DType> types, DeviceKind device) {
  const OpSchema& schema = *op.schema;
  const auto is_element_kernel = [](const KernelSchema& kernel) {
    return kernel.is_element_function && !kernel.is_backward();
  };
  const bool needs_no_kernel =
      schema.pattern == Pattern::reduction
          ? device != DeviceKind::ascend && std::ranges::none_of(schema.kernels, is_element_kernel)
          : schema.kernels.empty();
  return needs_no_kernel || schema.has_formula() || has_kernel(op, types, device, false);
}

FormulaOps::FormulaOps(const Op& op) : without_kernels(op), without_backward_kernels(op) {
  for (size_t index = 0; index < op.kernels.size(); ++index) {
    without_kernels.kernels[index].clear();
    if (op.schema->kernels[index].is_backward()) without_backward_kernels.kernels[index].clear();
  }
}

std::vector<size_t> Subject::inputs_with_gradient(const Case& test) const {
  const auto takes_cotangent = [&](const ArgSchema& output) {
    return output.differentiable && is_floating(output.type.resolve(test.types));
  };
  if (std::ranges::none_of(schema().outputs, takes_cotangent) ||
      std::ranges::any_of(schema().inputs, &ArgSchema::is_mutable)) {
    return {};
  }
  std::vector<size_t> found;
  for (size_t index = 0; index < test.inputs.size(); ++index) {
    const ArgSchema& input = schema().inputs[index];
    const auto writes_it = [&](const KernelSchema& kernel) {
      return kernel.device == device.kind &&
             std::ranges::count(kernel.writes, OperandRef{OperandRef::Role::gradient, int(index)});
    };
    if (input.differentiable && !test.inputs[index].empty() &&
        is_floating(input.type.resolve(test.types)) &&
        (input.gradient || schema().has_formula() ||
         std::ranges::any_of(schema().kernels, writes_it))) {
      found.push_back(index);
    }
  }
  return found;
}

Verdict check_forward_memory(const Subject& subject, const Case& test) {
  return watch([&] { run_forward(subject.watched, test, subject.device); });
}

Verdict check_backward_memory(const Subject& subject, const Case& test) {
  constexpr int64_t most_for_single_gradients = 1000;
  const std::vector<size_t> wanted = subject.inputs_with_gradient(test);
  if (wanted.empty()) return std::nullopt;
  return watch([&] {
    run_backward(subject.watched, test, subject.device, wanted);
    if (wanted.size() == 1 || test.largest_input_size() > most_for_single_gradients) return;
    // A kernel must leave alone the gradients that nobody needs.
    for (const size_t& one : wanted) run_backward(subject.watched, test, subject.device, {&one, 1});
  });
}

Verdict check_against_formula(const Subject& subject, const Case& test) {
  const OpSchema& op = subject.schema();
  if (!op.has_formula() || !has_kernel(subject.op, test.types, subject.device.kind, false))
    return {};
  const NamedTensors got = run_forward(subject.op, test, subject.device);
  const auto compare_in = [&](const Case& values) {
    return disagreement(
        op.check, test, got,
        forward_of(subject.formulas.without_kernels, {}, "the formula gives", values));
  };
  // A kernel may round at each step as the formula does, or only once at the end.
  const std::optional<std::string> message = compare_in(widened(op, test));
  return as_verdict("formula", message && compare_in(test) ? message : std::nullopt);
}

Verdict check_against_wider_dtype(const Subject& subject, const Case& test) {
  const OpSchema& op = subject.schema();
  if (op.has_formula() || has_decided_sizes(op)) return {};
  Case wide = widened(op, test);
  if (wide.types == test.types || !has_kernel(subject.op, wide.types, subject.device.kind, false)) {
    return {};
  }
  std::string says = fmt::format("in {} it is", join_dtypes(wide.types));
  return as_verdict(
      "dtypes",
      disagreement(op.check, test, run_forward(subject.op, test, subject.device),
                   forward_of(subject.op, subject.device, std::move(says), std::move(wide))));
}

Verdict check_against_cpu(const Subject& subject, const Case& test) {
  if (subject.device == Device{} || !has_kernel(subject.op, test.types, DeviceKind::cpu, false) ||
      !has_kernel(subject.op, test.types, subject.device.kind, false)) {
    return {};
  }
  return as_verdict("devices", disagreement(subject.schema().check, test,
                                            run_forward(subject.op, test, subject.device),
                                            forward_of(subject.op, {}, "the CPU gives", test)));
}

Verdict check_batch_claim(const Subject& subject, const Case& test) {
  const OpSchema& op = subject.schema();
  const Shape batch = batch_shape(op, test);
  if (element_count(batch) < 2 || has_decided_sizes(op)) return {};
  const NamedTensors whole = run_forward(subject.op, test, subject.device);
  for (int axis = 0; axis < std::ssize(batch); ++axis) {
    for (const int64_t entry : {int64_t{0}, batch[axis] - 1}) {
      if (const auto message = compare_entry(subject, test, whole, axis, entry)) {
        return Fault{"batch",
                     fmt::format("results are not independent along *{}: within entry {} of "
                                 "its axis {}, {}",
                                 op.batch, entry, axis, *message)};
      }
    }
  }
  return {};
}

Case case_of(const OpSchema& op, const Example& example) {
  Case test;
  for (const AttrSchema& attr : op.attrs) {
    const auto given = example.attrs.find(attr.name);
    test.attrs.push_back(given == example.attrs.end() ? attr.default_value.value() : given->second);
  }
  std::vector<std::vector<Input>> inputs(op.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    for (const ExampleTensor& tensor : example.inputs[index]) {
      Input& input = inputs[index].emplace_back(to_literal(tensor));
      if (tensor.dtype) input = to_tensor(input, *tensor.dtype, example.path);
    }
  }
  test.inputs = settle_dtypes(op, inputs, test.attrs, std::nullopt);
  PerArgument<InputType> types(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    for (const Tensor& tensor : test.inputs[index]) types[index].push_back({tensor.dtype()});
  }
  test.types = infer_types(op, types, test.attrs);
  return test;
}

Verdict check_example(const Op& op, Device device, const Example& example) {
  const Case test = case_of(*op.schema, example);
  const Op& watched = watch_kernels(op, test.types, device);
  NamedTensors results;
  if (Verdict verdict = watch([&] { results = run_forward(watched, test, device); }))
    return verdict;
  for (const Named& result : results) {
    const int output = index_of(op.schema->outputs, result.argument->name);
    if (output < 0 || result.item >= example.outputs[output].size()) continue;
    const ExampleTensor& written = example.outputs[output][result.item];
    const DType dtype = result.tensor.dtype();
    std::optional<std::string> message =
        written.dtype.value_or(dtype) != dtype
            ? fmt::format("{} is {}, and the example says {}", result.name, name_of(dtype),
                          name_of(written.dtype.value_or(dtype)))
            : disagreement(op.schema->check, test, result,
                           to_literal(written).to_tensor(dtype, example.path));
    if (message) return Fault{"example", example.path + ": " + *message};
  }
  return {};
}

}  // namespace opdock::cli
