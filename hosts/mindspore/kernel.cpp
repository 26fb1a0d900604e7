// The "aot" kernel behind opdock.mindspore. Its first input holds the key of a published graph.
#include "hosts/flat/published.hpp"

/// MindSpore shows only the number that a kernel returns, but the text of what it throws.
extern "C" int opdock_mindspore_cpu(int, void** data, int*, int64_t**, const char**, void*, void*) {
  using namespace opdock;
  const CompiledGraph& compiled = hosts::published(*static_cast<const int64_t*>(*data++), {});
  const Graph& graph = compiled.graph();
  const auto borrow = [&](const std::vector<int>& values, bool read_only) {
    Tensors tensors;
    tensors.reserve(values.size());
    for (const int value : values) {
      const TensorType& type = graph.values[value].type;
      tensors.push_back(Tensor::borrow(*data++, type.shape, {}, type.dtype, {}, {}, read_only));
    }
    return tensors;
  };
  const Tensors inputs = borrow(graph.inputs, true);
  Tensors outputs = borrow(graph.outputs, false);
  compiled.run(inputs, outputs);
  return 0;
}
