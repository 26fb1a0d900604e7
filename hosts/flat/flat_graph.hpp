// An op with its arguments bound, or a jitted function, as a host sees it: tensors in, tensors out.
#pragma once

#include "runtime/checked_call.hpp"
#include "runtime/graph/graph.hpp"

namespace opdock::hosts {

/// Records `function`. Where that comes to one call, its hidden outputs follow the function's own.
/// Throws, naming `name`, if it writes to an input.
Graph record_flat(std::string_view name, const Function& function,
                  std::span<const TensorType> inputs);

/// The same calls on inputs of other sizes, or on another device.
Graph retyped(Graph graph, std::span<const TensorType> inputs);

std::vector<TensorType> types_of(const Graph& graph, std::span<const int> values);

/// The graph's node, if it is one call that takes each input once and gives each output.
const Node* only_call(const Graph& graph);

/// Shapes only: the tensors that the result refers to live in `stand_ins`.
CheckedCall check_node(const Graph& graph, const Node& node, Tensors& stand_ins);

/// Whether running the graph twice, or not at all, could not be noticed.
bool is_pure(const Graph& graph);

/// The outputs, by position, that `vjp_of_call` reads.
std::vector<size_t> saved_outputs(const Graph& graph);

/// The gradients of the `wanted` inputs of a graph that has an `only_call`. `cotangents` has an
/// entry per output, null for zero.
Tensors vjp_of_call(const Graph& graph, std::span<const Tensor> inputs,
                    std::span<const Tensor> saved, std::span<const Tensor> cotangents,
                    const std::vector<bool>& wanted);

/// Equal for graphs that compute the same. A shared tensor counts by its place in memory.
std::string content_of(const Graph& graph);

}  // namespace opdock::hosts
