// A traced function as one node of an eager grad, fused in both directions.
#pragma once

#include "runtime/graph/graph.hpp"

namespace opdock {

/// The two halves of a graph's gradient. Backward computes element-wise values again from the
/// inputs and from the results of other ops, which forward hands over.
struct SplitGraph {
  Graph forward;   // the inputs -> the outputs, then the saved values
  Graph backward;  // the saved values, then a cotangent per seeded output -> a gradient per input
};

/// `wanted` is per input and `seeded` per output: the others get no gradient and give no cotangent.
/// `forward` is from an earlier split with more outputs seeded, whose saved values serve again.
/// Without `recomputes`, element-wise results are handed over too, as eager code saves them.
SplitGraph split_for_gradient(const Graph& graph, const std::vector<bool>& wanted,
                              const std::vector<bool>& seeded, const Graph* forward = nullptr,
                              bool recomputes = true);

}  // namespace opdock
