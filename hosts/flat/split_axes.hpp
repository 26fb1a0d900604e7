// The axes along which a graph may run piece by piece: what sharding and batching stand on.
#pragma once

#include "hosts/flat/flat_graph.hpp"

namespace opdock::hosts {

/// Axes with one label are cut alike, and each piece of the inputs gives that piece of the outputs.
struct SplitAxes {
  static constexpr int whole = -1;

  std::vector<std::vector<int>> inputs, outputs;  // per axis, a label or `whole`

  /// The labels that the graph's one output lacks: its pieces are combined by `reduction`.
  std::vector<int> reduced;
  ReduceOp reduction = ReduceOp::sum;
};

SplitAxes split_axes(const Graph& graph);

/// The graph for `size` examples at once, where the schemas allow it. The `mapped` inputs, perhaps
/// others, and all outputs gain a leading axis, and after it perhaps axes of size 1.
std::optional<Graph> with_leading_axis(const Graph& graph, int64_t size,
                                       const std::vector<bool>& mapped);

}  // namespace opdock::hosts
