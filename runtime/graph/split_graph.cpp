#include "runtime/graph/split_graph.hpp"

#include <algorithm>

#include "runtime/autograd/tape.hpp"
#include "runtime/graph/recorder.hpp"

namespace opdock {
namespace {

/// Both halves as one function: the inputs and cotangents -> the outputs and gradients. Whatever is
/// seeded, the forward half numbers its values the same.
struct JointGraph {
  Graph graph;
  size_t forward_nodes = 0;
};

JointGraph trace_both_ways(const Graph& graph, const std::vector<bool>& wanted,
                           const std::vector<bool>& seeded) {
  Recorder recorder;
  const TraceSwitch tracing(&recorder);
  Tape tape;
  Tensors inputs;
  for (const int value : graph.inputs) {
    const Tensor argument = recorder.add_argument(graph.values[value]);
    inputs.push_back(wanted[inputs.size()] ? tape.watch(argument) : argument);
  }
  Tensors results = tape.run([&] { return replay(graph, inputs); });
  const size_t forward_nodes = recorder.node_count();
  Tensors seeds(seeded.size());
  for (size_t output = 0; output < seeded.size(); ++output) {
    if (seeded[output]) seeds[output] = recorder.add_argument(graph.values[graph.outputs[output]]);
  }
  const Tensors gradients = tape.backward(seeds, false);
  auto next = gradients.begin();
  for (const bool is_wanted : wanted) results.push_back(is_wanted ? *next++ : Tensor());
  return {recorder.finish(std::move(results)), forward_nodes};
}

bool is_recomputed(const Node& node, bool recomputes) {
  if (node.action != Action::call) return node.action != Action::vjp;
  const OpSchema& op = *node.op->schema;
  return op.pure &&
         ((op.pattern == Pattern::elementwise && (recomputes || node.scalars.stay_scalar)) ||
          std::all_of(op.outputs.begin(), op.outputs.end(),
                      [](const ArgSchema& output) { return output.view_of >= 0; }));
}

void mark(const std::vector<int>& values, std::vector<bool>& marked) {
  for (const int value : values) {
    if (value != no_value) marked[value] = true;
  }
}

}  // namespace

SplitGraph split_for_gradient(const Graph& graph, const std::vector<bool>& wanted,
                              const std::vector<bool>& seeded, const Graph* forward,
                              bool recomputes) {
  const JointGraph traced = trace_both_ways(graph, wanted, seeded);
  const Graph& joint = traced.graph;
  const auto first_seed = joint.inputs.begin() + int64_t(wanted.size());
  const auto first_gradient = joint.outputs.begin() + int64_t(seeded.size());
  SplitGraph split{
      {.values = joint.values,
       .nodes = {joint.nodes.begin(), joint.nodes.begin() + int64_t(traced.forward_nodes)},
       .inputs = {joint.inputs.begin(), first_seed},
       .outputs = {joint.outputs.begin(), first_gradient},
       .captures = joint.captures},
      {.values = joint.values,
       .outputs = {first_gradient, joint.outputs.end()},
       .captures = joint.captures}};

  std::vector<bool> is_needed(joint.values.size());
  std::vector<int> saved;
  const auto needed = [&](int value) { return value != no_value && is_needed[value]; };
  mark(split.backward.outputs, is_needed);
  for (size_t index = joint.nodes.size(); index-- > 0;) {
    const Node& node = joint.nodes[index];
    if (index < traced.forward_nodes && !is_recomputed(node, recomputes)) {
      std::copy_if(node.outputs.begin(), node.outputs.end(), std::back_inserter(saved), needed);
    } else if (std::any_of(node.outputs.begin(), node.outputs.end(), needed)) {
      mark(node.inputs, is_needed);
      mark(node.attr_inputs, is_needed);
      split.backward.nodes.push_back(node);
    }
  }
  std::reverse(split.backward.nodes.begin(), split.backward.nodes.end());
  std::copy_if(joint.inputs.begin(), first_seed, std::back_inserter(saved), needed);

  if (forward)
    saved.assign(forward->outputs.begin() + int64_t(seeded.size()), forward->outputs.end());
  split.forward.outputs.insert(split.forward.outputs.end(), saved.begin(), saved.end());
  split.backward.inputs = std::move(saved);
  split.backward.inputs.insert(split.backward.inputs.end(), first_seed, joint.inputs.end());
  return split;
}

}  // namespace opdock
