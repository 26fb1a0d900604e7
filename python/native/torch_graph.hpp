// A graph that runs on torch tensors, and the graphs that derive from it.
#pragma once

#include "binding.hpp"
#include "runtime/graph/compiled_graph.hpp"

namespace opdock::python {

using Positions = std::vector<size_t>;

/// Null unless the bridge may read the tensor's memory without torch's dispatcher.
Tensor plain_view(nb::handle value);

class TorchGraph {
 public:
  struct Options {
    bool fuse = true;
    bool is_long = false;
  };

  TorchGraph(Graph graph, Options options, Positions written = {});

  /// The graph of a trace, whose inputs have the types of `examples`.
  static std::unique_ptr<TorchGraph> of(const TracedFunction& traced,
                                        std::span<const Tensor> examples, Options options);

  /// Takes a torch tensor per input, or a number where that is a scalar. The results are new,
  /// row-major and from torch's allocator. Gradients are the caller's concern.
  nb::object run(nb::handle inputs) const;

  /// This graph with the further outputs that backward needs, and which of its inputs and outputs,
  /// counted as one list, backward takes: tensors first, then scalars.
  std::pair<std::unique_ptr<TorchGraph>, Positions> forward(const Positions& wanted,
                                                            bool recomputes) const;

  /// For a result of `forward`: the graph from the saved values and the cotangents of the `seeded`
  /// outputs to gradients, and the input that each belongs to.
  std::pair<std::unique_ptr<TorchGraph>, Positions> backward(const Positions& wanted,
                                                             const Positions& seeded) const;

  /// As `hosts::with_leading_axis`; null where that has no result.
  std::unique_ptr<TorchGraph> with_leading_axis(int64_t size, const Positions& mapped) const;

  const Graph& graph() const { return compiled_.graph(); }
  const Positions& written() const { return written_; }

 private:
  nb::object new_output(size_t index, Dims shape) const;

  const CompiledGraph compiled_;
  const Options options_;
  const Positions written_;  // the inputs that it changes
  Device device_;
  bool takes_undecided_sizes_ = false;

  // Of a result of `forward`.
  std::vector<int> saved_;
  bool recomputes_ = true;

  std::vector<std::array<nb::object, 3>> empty_arguments_;  // per output, for torch.empty
};

}  // namespace opdock::python
