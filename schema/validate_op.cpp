#include <algorithm>

#include "schema/read.hpp"

namespace opdock {
namespace {

using json::Node;

void forbid(const Node& node, std::string_view key, std::string_view reason) {
  if (const auto value = node.find(key)) value->refuse("{}", reason);
}

bool is_same_type(const TypeRule& a, const TypeRule& b) {
  return a.variable == b.variable && a.fixed == b.fixed && a.accumulate == b.accumulate;
}

template <class Test>
bool has_forward_kernel(const OpSchema& op, const Test& test) {
  return std::any_of(op.kernels.begin(), op.kernels.end(), [&](const KernelSchema& kernel) {
    return !kernel.is_backward() && test(kernel);
  });
}

void validate_elementwise_argument(const Node& node, const ArgSchema& argument) {
  for (std::string_view key : {"shape", "like"}) {
    forbid(node, key, "element-wise ops and reductions give no shapes: their inputs broadcast");
  }
  const auto forbid_if = [&](bool is_set, std::string_view key) {
    if (is_set) node.at(key).refuse(R"(only an op of the "general" pattern may have this)");
  };
  forbid_if(argument.optional, "optional");
  forbid_if(argument.is_mutable, "mutable");
  forbid_if(argument.view_of >= 0, "view_of");
}

void validate_elementwise(const Node& node, const OpSchema& op) {
  forbid(node, "infer", "element-wise ops and reductions need no infer function");
  if (std::all_of(op.inputs.begin(), op.inputs.end(),
                  [](const auto& input) { return input.along; })) {
    node.refuse("an element-wise op or a reduction needs an input{}",
                op.inputs.empty() ? "" : " without 'along'");
  }
  const std::vector<Node> inputs = node.items_or_none("inputs"),
                          outputs = node.items_or_none("outputs");
  for (size_t i = 0; i < inputs.size(); ++i) validate_elementwise_argument(inputs[i], op.inputs[i]);
  if (outputs.empty()) node.refuse("an element-wise op or a reduction needs an output");
  for (size_t i = 0; i < outputs.size(); ++i) {
    validate_elementwise_argument(outputs[i], op.outputs[i]);
    if (op.outputs[i].variadic) {
      outputs[i].at("variadic").refuse("only a general op may have a variadic output");
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!op.inputs[i].variadic) continue;
    if (op.pattern == Pattern::reduction) {
      inputs[i].at("variadic").refuse("a reduction takes no variadic input");
    }
    if (inputs.size() > 1 || outputs.size() > 1 ||
        !is_same_type(op.inputs[i].type, op.outputs[0].type)) {
      inputs[i]
          .at("variadic")
          .refuse(
              "an element-wise op folds its variadic input, so it has no other input, and one "
              "output "
              "of the same type");
    }
  }
}

void validate_reduction(const Node& node, const OpSchema& op) {
  const Node reduce = node.at("reduce");
  if (op.reduce.axes && op.reduce.keep_axes)
    reduce.refuse("give either axes or keep_axes, not both");
  if (op.outputs.size() != 1) node.at("outputs").refuse("a reduction has one output");
  const auto maps_elements = [](const KernelSchema& kernel) { return kernel.is_element_function; };
  if (op.inputs.size() > 1 && !op.has_formula() && !has_forward_kernel(op, maps_elements)) {
    node.refuse("a reduction of several inputs needs an element function that combines them");
  }
}

void validate_view(const Node& node, const OpSchema& op, const ArgSchema& output) {
  const ArgSchema& base = op.inputs[output.view_of];
  if (base.variadic || base.optional || output.variadic) {
    node.refuse("a view is one tensor, of an input that is neither variadic nor optional");
  }
  if (!is_same_type(base.type, output.type)) node.refuse("a view has the type of {}", base.name);
}

void validate_general_output(const Node& node, const OpSchema& op, const ArgSchema& output) {
  if ((output.view_of >= 0) != (op.outputs[0].view_of >= 0)) {
    node.refuse("either every output of an op is a view, or none is");
  }
  if (output.view_of >= 0) validate_view(node.at("view_of"), op, output);
  if (output.variadic &&
      (output.like.empty() || !op.argument(find_argument(node.at("like"), op)).variadic)) {
    node.refuse(R"(a variadic output needs "like" with a variadic input, which gives its length)");
  }
  if (!output.shape && output.like.empty() && op.infer.empty() &&
      (!output.formula || output.view_of >= 0)) {
    node.refuse(
        R"(nothing gives the shape of {}: it needs "shape" or "like", or the op needs "infer"{})",
        output.name, output.view_of >= 0 ? "" : R"(, "formula" or "pattern": "elementwise")");
  }
}

void validate_general(const Node& node, const OpSchema& op) {
  forbid(node, "broadcast", "only element-wise ops and reductions broadcast");
  const std::vector<Node> inputs = node.items_or_none("inputs"),
                          outputs = node.items_or_none("outputs");
  for (size_t i = 0; i < inputs.size(); ++i) {
    forbid(inputs[i], "along", "only element-wise ops and reductions have 'along'; give a shape");
    if (op.inputs[i].is_mutable && op.has_formula()) {
      node.at("formula").refuse("a formula cannot write the mutable input {}", op.inputs[i].name);
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    validate_general_output(outputs[i], op, op.outputs[i]);
}

}  // namespace

void validate_op(const Node& node, const OpSchema& op) {
  if (op.pattern == Pattern::general) {
    validate_general(node, op);
  } else {
    validate_elementwise(node, op);
  }
  if (op.pattern == Pattern::reduction) return validate_reduction(node, op);
  forbid(node, "reduce", R"(only an op with "pattern": "reduction" has this)");

  if (op.pure && std::all_of(op.outputs.begin(), op.outputs.end(),
                             [](const ArgSchema& output) { return output.hidden; })) {
    node.refuse(R"(the op has no effect: it needs an output, a mutable input or "pure": false)");
  }
  const bool gives_views = !op.outputs.empty() && op.outputs[0].view_of >= 0;
  if (!gives_views && !op.has_formula() && op.kernels.empty()) {
    node.refuse(R"(the op has no way to run: it needs "kernels" or a "formula")");
  }
}

}  // namespace opdock
