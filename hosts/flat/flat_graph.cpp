#include "hosts/flat/flat_graph.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

#include "runtime/autograd/vjp.hpp"
#include "runtime/builtins.hpp"
#include "runtime/fork_safe_mutex.hpp"
#include "runtime/graph/recorder.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"

namespace opdock::hosts {
namespace {

size_t position_of(std::span<const int> values, int value) {
  return std::ranges::find(values, value) - values.begin();
}

bool is_one_call(const Graph& graph) {
  if (graph.nodes.size() != 1) return false;
  const Node& node = graph.nodes[0];
  return node.action == Action::call && node.attr_inputs.empty() && !node.mutates() &&
         std::ranges::all_of(
             graph.inputs,
             [&](int value) { return std::ranges::count(node.inputs, value) == 1; }) &&
         std::ranges::all_of(graph.outputs, [&](int value) {
           return std::ranges::count(node.outputs, value) == 1 &&
                  std::ranges::count(graph.outputs, value) == 1;
         });
}

Graph record_on(const Function& function, std::span<const TensorType> inputs) {
  std::vector<GraphValue> arguments;
  arguments.reserve(inputs.size());
  for (const TensorType& type : inputs) arguments.push_back({type});
  return record(function, arguments);
}

/// For each tensor of the arguments with these `counts`, the argument that it belongs to.
template <class Count>
std::vector<int> arguments_of(const std::vector<Count>& counts) {
  std::vector<int> arguments;
  for (size_t argument = 0; argument < counts.size(); ++argument) {
    arguments.insert(arguments.end(), counts[argument], int(argument));
  }
  return arguments;
}

std::vector<int> output_arguments(const Graph& graph, const Node& node) {
  Tensors stand_ins;
  return arguments_of(output_counts(*node.op, check_node(graph, node, stand_ins).inputs));
}

struct Incarnations {
  ForkSafeMutex mutex;
  std::map<std::string, std::vector<const Op*>> ops;
};
Incarnations& incarnations = *new Incarnations;

/// Tells apart the ops that have had one name in this process, as before and after a reload.
size_t incarnation_of(const Op& op) {
  const std::lock_guard lock(incarnations.mutex);
  std::vector<const Op*>& ops = incarnations.ops[op.qualified_name];
  const size_t position = std::ranges::find(ops, &op) - ops.begin();
  if (position == ops.size()) ops.push_back(&op);
  return position;
}

std::string content_of(const Node& node) {
  std::string text = fmt::format("{} {} {} {} {} {} {}", int(node.action), node.arg_sizes,
                                 node.inputs, node.attr_inputs, node.outputs,
                                 std::vector<int>(node.wanted.begin(), node.wanted.end()),
                                 std::bit_cast<uint32_t>(node.scalars));
  if (node.op) {
    text += fmt::format(" {} {} {}", node.op->qualified_name, node.op->plugin->schema.version,
                        incarnation_of(*node.op));
    const Attrs attrs = resolve_attrs(*node.op, node.attrs);
    for (const AttrValue& value : attrs.bound()->values) {
      const std::string spelling = to_string(value);
      text += fmt::format(" {}:{}", spelling.size(), spelling);
    }
  }
  // A gradient rule of the user's own has no content to compare.
  static std::atomic<uint64_t> rules = 0;
  if (node.gradient) text += fmt::format(" rule {}", ++rules);
  return text;
}

std::string content_of(const Tensor& captured) {
  // A literal is made anew for each call, and nobody else can change it.
  const bool is_literal = captured.device() == Device{} && captured.is_contiguous() &&
                          is_sole_owner(captured) && !storage_of(captured).foreign;
  if (!captured.is_scalar() && !is_literal) {
    return fmt::format("{} {}", fmt::ptr(captured.data()),
                       Shape(captured.strides().begin(), captured.strides().end()));
  }
  const auto* bytes = static_cast<const unsigned char*>(captured.data());
  return fmt::format("{}",
                     fmt::join(bytes, bytes + captured.size() * size_of(captured.dtype()), "."));
}

}  // namespace

Graph record_flat(std::string_view name, const Function& function,
                  std::span<const TensorType> inputs) {
  const auto checked = [&](std::span<const Tensor> tracers) {
    Tensors results = function(tracers);
    if (std::ranges::any_of(tracers,
                            [](auto& tracer) { return storage_of(tracer).version != 0; })) {
      fail(ErrorKind::type,
           "{}: it writes to an argument, and this host's arrays cannot change; write to a clone, "
           "and return that",
           name);
    }
    return results;
  };
  Graph graph = record_on(checked, inputs);
  if (is_one_call(graph)) {
    for (const int value : graph.nodes[0].outputs) {
      if (std::ranges::count(graph.outputs, value) == 0) graph.outputs.push_back(value);
    }
  }
  return graph;
}

Graph retyped(Graph graph, std::span<const TensorType> inputs) {
  if (!inputs.empty() && inputs[0].device != graph.values[graph.inputs[0]].type.device) {
    for (Node& node : graph.nodes) {
      if (node.scalars.stay_scalar) continue;
      node.scalars = ScalarRule::on(inputs[0].device, node.scalars.dtype);
    }
  }
  std::vector<GraphValue> arguments;
  for (const int input : graph.inputs) {
    const GraphValue& before = graph.values[input];
    arguments.push_back(before.weak ? before : GraphValue{inputs[arguments.size()]});
  }
  return record([&](std::span<const Tensor> tracers) { return replay(graph, tracers); }, arguments);
}

std::vector<TensorType> types_of(const Graph& graph, std::span<const int> values) {
  std::vector<TensorType> types;
  types.reserve(values.size());
  for (const int value : values) types.push_back(graph.values[value].type);
  return types;
}

const Node* only_call(const Graph& graph) {
  return is_one_call(graph) && graph.outputs.size() == graph.nodes[0].outputs.size()
             ? graph.nodes.data()
             : nullptr;
}

CheckedCall check_node(const Graph& graph, const Node& node, Tensors& stand_ins) {
  stand_ins.clear();
  for (const int input : node.inputs) {
    const GraphValue& value = graph.values[input];
    const DType dtype = value.type.dtype;
    stand_ins.push_back(!value.weak          ? placeholder(value.type)
                        : is_floating(dtype) ? Tensor::scalar(0.0)
                        : is_integer(dtype)  ? Tensor::scalar(0)
                                             : Tensor::scalar(false));
  }
  const std::vector<Arg> args = node.group(stand_ins);
  return check_call({.op = node.op, .args = args, .attrs = &node.attrs, .scalars = node.scalars});
}

bool is_pure(const Graph& graph) {
  const bool writes = std::ranges::any_of(graph.nodes, &Node::mutates);
  const auto outlives_run = [](const Capture& capture) {
    return !capture.tensor.is_scalar() && !capture.is_fresh;
  };
  // Writing to what the graph itself has made is not an effect.
  return !(writes && std::ranges::any_of(graph.captures, outlives_run)) &&
         std::ranges::all_of(graph.nodes, [](const Node& node) {
           return node.action != Action::call || node.op->schema->pure || node.mutates();
         });
}

std::vector<size_t> saved_outputs(const Graph& graph) {
  std::vector<size_t> saved;
  const Node* node = only_call(graph);
  if (!node) return saved;
  const std::vector<int> arguments = output_arguments(graph, *node);
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (vjp_reads(*node->op, {OperandRef::Role::output, arguments[index]})) {
      saved.push_back(position_of(graph.outputs, node->outputs[index]));
    }
  }
  return saved;
}

Tensors vjp_of_call(const Graph& graph, std::span<const Tensor> inputs,
                    std::span<const Tensor> saved, std::span<const Tensor> cotangents,
                    const std::vector<bool>& wanted) {
  const Node& node = graph.nodes[0];
  const OpSchema& schema = *node.op->schema;
  Tensors values(graph.values.size());
  for (const Capture& capture : graph.captures) values[capture.value] = capture.tensor;
  for (size_t index = 0; index < inputs.size(); ++index)
    values[graph.inputs[index]] = inputs[index];
  const std::vector<size_t> saved_positions = saved_outputs(graph);
  for (size_t index = 0; index < saved.size(); ++index) {
    values[graph.outputs[saved_positions[index]]] = saved[index];
  }

  Tensors operands, outputs, seeds;
  std::vector<bool> needed;
  for (const int argument : arguments_of(node.arg_sizes)) {
    const int value = node.inputs[operands.size()];
    const size_t position = position_of(graph.inputs, value);
    operands.push_back(values[value]);
    needed.push_back(position < wanted.size() && wanted[position] &&
                     schema.inputs[argument].differentiable);
  }
  for (const int argument : output_arguments(graph, node)) {
    const int value = node.outputs[outputs.size()];
    outputs.push_back(values[value] ? values[value] : placeholder(graph.values[value].type));
    seeds.push_back(schema.outputs[argument].differentiable
                        ? cotangents[position_of(graph.outputs, value)]
                        : Tensor());
  }
  const Tensors found = any_given(seeds) ? dispatch_vjp(*node.op, node.group(operands), node.attrs,
                                                        node.scalars, outputs, seeds, needed)
                                         : Tensors(operands.size());
  Tensors gradients;
  for (size_t index = 0; index < wanted.size(); ++index) {
    if (!wanted[index]) continue;
    const Tensor& gradient = found[position_of(node.inputs, graph.inputs[index])];
    gradients.push_back(gradient ? gradient : zeros(type_of(inputs[index])));
  }
  return gradients;
}

std::string content_of(const Graph& graph) {
  std::string text = fmt::format("{} {}\n", graph.inputs, graph.outputs);
  for (const auto& [type, weak] : graph.values) {
    text +=
        fmt::format("{} {} {} {}\n", name_of(type.dtype), type.shape, to_string(type.device), weak);
  }
  for (const Capture& capture : graph.captures) {
    text += fmt::format("{} {}\n", capture.value, content_of(capture.tensor));
  }
  for (const Node& node : graph.nodes) text += content_of(node) + '\n';
  return text;
}

}  // namespace opdock::hosts
