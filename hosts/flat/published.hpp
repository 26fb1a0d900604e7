// The graphs that a host's compiled programs refer to by key. Those programs may run at any later
// time, so nothing published is ever dropped.
#pragma once

#include "hosts/flat/flat_graph.hpp"
#include "runtime/graph/compiled_graph.hpp"

namespace opdock::hosts {

/// Throws what a first run would, such as for a gradient that an op does not have.
void check_runnable(const Graph& graph);

void publish(int64_t key, const Graph& graph);

/// The graph of `key`, for this device. Thread-safe.
const CompiledGraph& published(int64_t key, Device device);

}  // namespace opdock::hosts
