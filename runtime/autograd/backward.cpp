// The walk back over a Tape.
#include "runtime/autograd/tape.hpp"
#include "runtime/autograd/vjp.hpp"
#include "runtime/builtins.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

/// The cotangents that have reached one value.
class CotangentSum {
 public:
  void add(Tensor term) {
    // Halves wait, so that their sum is rounded once; other terms are freed as they come.
    const size_t most_waiting = is_half(term.dtype()) ? 256 : 2;
    terms_.push_back(std::move(term));
    if (terms_.size() >= most_waiting) terms_.push_back(take());
  }

  /// Null when there is none.
  Tensor take() {
    Tensors terms = std::exchange(terms_, {});
    if (terms.size() > 1) return call(builtin(Builtin::add_n), {terms});
    return terms.empty() ? Tensor() : std::move(terms[0]);
  }

 private:
  Tensors terms_;
};

}  // namespace

Tensors Tape::node_gradients(size_t index, std::span<const Tensor> cotangents) const {
  const Node& node = graph_.nodes[index];
  const Entry& entry = entries_[index];
  Tensors saved;
  saved.reserve(entry.saved.size());
  for (const SavedTensor& tensor : entry.saved) {
    saved.push_back(tensor.get(node.op ? std::string_view(node.op->schema->name) : "grad"));
  }
  if (node.op) {
    return dispatch_vjp(*node.op, node.group(saved), node.attrs, node.scalars,
                        std::span(saved).last(cotangents.size()), cotangents, node.wanted);
  }
  Tensors gradients = entry.backward(saved, cotangents);
  if (gradients.size() != node.inputs.size()) {
    fail(ErrorKind::value, "a backward function gave {} gradients, expected {}", gradients.size(),
         node.inputs.size());
  }
  for (size_t input = 0; input < gradients.size(); ++input) {
    if (!node.wanted[input] || !gradients[input]) continue;
    const TensorType& type = graph_.values[node.inputs[input]].type;
    Tensor& gradient = gradients[input];
    gradient = gradient.is_scalar() ? filled(gradient, type)
                                    : cast(sum_to(gradient, type.shape), type.dtype);
  }
  return gradients;
}

Tensors Tape::backward(std::span<const Tensor> seeds, bool keep) {
  if (std::exchange(is_spent_, is_spent_ || !keep)) {
    fail(ErrorKind::runtime, "this pullback has run already, and has freed its saved tensors");
  }
  std::vector<CotangentSum> sums(graph_.values.size());
  for (size_t index = 0; index < seeds.size(); ++index) {
    if (seeds[index] && graph_.outputs[index] != no_value)
      sums[graph_.outputs[index]].add(seeds[index]);
  }
  for (size_t index = graph_.nodes.size(); index-- > 0;) {
    const Node& node = graph_.nodes[index];
    Tensors cotangents;
    for (const int value : node.outputs) {
      cotangents.push_back(value == no_value ? Tensor() : sums[value].take());
    }
    Tensors gradients = any_given(cotangents) ? node_gradients(index, cotangents) : Tensors();
    cotangents.clear();
    if (!keep) entries_.pop_back();
    for (size_t input = 0; input < gradients.size(); ++input) {
      if (node.wanted[input] && gradients[input])
        sums[node.inputs[input]].add(std::move(gradients[input]));
    }
  }
  Tensors gradients;
  for (const int value : graph_.inputs) {
    // A tensor that is watched twice gets its gradient both times.
    if (gradients.emplace_back(sums[value].take())) sums[value].add(gradients.back());
  }
  return gradients;
}

}  // namespace opdock
