// Turns invocations into primitives: it picks kernels, and expands formulas and gradients.
#pragma once

#include <unordered_map>

#include "runtime/checked_call.hpp"
#include "runtime/graph/primitives.hpp"
#include "runtime/graph/trace.hpp"

namespace opdock {

/// The primitives that `function` comes to on tensors laid out like `inputs`. Results go into those
/// of `outputs` that are not null. `name` is for messages about them.
PrimitiveGraph lower(std::string_view name, const Function& function,
                     std::span<const Tensor> inputs, std::span<const Tensor> outputs);

class Lowering final : public Trace {
 public:
  void invoke(const Invocation& invocation, std::span<Tensor> outputs) override;

  Tensor add_input(const Tensor& like);
  Tensor tracer_for(View view);

  /// Throws for a placeholder.
  View view_of(const Tensor& given, std::string_view name);

  /// The same elements in row-major order, in memory of the view's device.
  View contiguous(const View& view, std::string_view name);

  PrimitiveGraph graph;

 private:
  Tensors lower_call(CheckedCall& call);
  Tensor lower_view(const CheckedCall& call, size_t output, size_t item);
  Tensor materialize(const Tensor& scalar, const TensorType& type);
  void lower_write(const Tensor& target, const Tensor& source);

  std::vector<View> views_;
  std::unordered_map<const detail::TensorBody*, View> constants_;
  std::map<std::pair<DType, uint64_t>, View> scalar_constants_;
  int depth_ = 0;
  size_t expanded_ = 0;  // the calls so far within the outermost one
};

}  // namespace opdock
