// A Graph that runs: as a Program eagerly, as one node under grad, and inlined under jit.
#pragma once

#include <map>

#include "runtime/graph/graph.hpp"
#include "runtime/graph/program.hpp"
#include "runtime/signature.hpp"

namespace opdock {

class CompiledGraph {
 public:
  CompiledGraph(Graph graph, bool fuse) : graph_(std::move(graph)), fuse_(fuse) {}

  /// As `run_into`. The inputs must have the graph's types. Thread-safe.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;
  Tensors operator()(std::span<const Tensor> inputs) const;

  PrimitiveGraph lower(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;

  const Graph& graph() const { return graph_; }
  bool fuses() const { return fuse_; }

 private:
  class Gradient;

  void run_eagerly(std::span<const Tensor> inputs, std::span<Tensor> outputs) const;
  std::shared_ptr<const Program> program_for(std::span<const Tensor> inputs,
                                             std::span<const Tensor> outputs) const;
  Tensors run_traced(std::span<const Tensor> inputs) const;
  std::shared_ptr<Gradient> gradient_for(const std::vector<bool>& wanted) const;

  const Graph graph_;
  const bool fuse_;

  // By the layouts of the inputs and given outputs; the newest first.
  mutable std::vector<std::pair<Signature, std::shared_ptr<const Program>>> programs_;

  // By which inputs and captures are differentiated; null where the graph cannot be split.
  mutable std::map<std::vector<bool>, std::shared_ptr<Gradient>> gradients_;
};

}  // namespace opdock
