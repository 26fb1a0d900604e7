#include "hosts/flat/published.hpp"

#include <list>
#include <unordered_map>

#include "runtime/fork_safe_mutex.hpp"
#include "schema/fail.hpp"

namespace opdock::hosts {
namespace {

struct Version {
  Device device;
  std::unique_ptr<CompiledGraph> compiled;
};

struct Table {
  ForkSafeMutex mutex;
  std::unordered_map<int64_t, std::list<Version>> graphs;
};

Table& table = *new Table;

const CompiledGraph& add(int64_t key, const Graph& graph) {
  auto compiled = std::make_unique<CompiledGraph>(graph, true);
  const Device device = graph.inputs.empty() ? Device{} : graph.values[graph.inputs[0]].type.device;
  const std::lock_guard lock(table.mutex);
  return *table.graphs[key].emplace_back(Version{device, std::move(compiled)}).compiled;
}

}  // namespace

void check_runnable(const Graph& graph) {
  Tensors inputs;
  int64_t unread = 0;  // lowering wants tensors that have memory, but does not look at it
  for (const TensorType& type : types_of(graph, graph.inputs)) {
    inputs.push_back(Tensor::borrow(&unread, type.shape, {}, type.dtype, type.device));
  }
  CompiledGraph(graph, true).lower(inputs, Tensors(graph.outputs.size()));
}

void publish(int64_t key, const Graph& graph) { add(key, graph); }

const CompiledGraph& published(int64_t key, Device device) {
  const Graph* graph = nullptr;
  {
    const std::lock_guard lock(table.mutex);
    const auto found = table.graphs.find(key);
    if (found == table.graphs.end()) {
      fail(ErrorKind::lookup,
           "this program calls an opdock function that this process has not seen; call or trace "
           "that function once, on the same shapes, before running a saved program");
    }
    for (const Version& version : found->second) {
      if (version.device == device) return *version.compiled;
    }
    graph = &found->second.front().compiled->graph();
  }
  std::vector<TensorType> types = types_of(*graph, graph->inputs);
  for (TensorType& type : types) type.device = device;
  return add(key, retyped(*graph, types));
}

}  // namespace opdock::hosts
