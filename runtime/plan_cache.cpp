#include "runtime/plan_cache.hpp"

#include "runtime/graph/lowering.hpp"

namespace opdock {
namespace {

// About a thousand ordinary calls, or a few with very long lists.
constexpr size_t words_per_generation = size_t{1} << 15;
constexpr size_t words_per_plan = 16;

}  // namespace

PlanCache::Plan PlanCache::make_plan(const Invocation& invocation,
                                     std::span<const Tensor> outputs) {
  const Attrs attrs = invocation.op ? resolve_attrs(*invocation.op, *invocation.attrs) : Attrs();
  const auto issue = [&](std::span<const Tensor> inputs) {
    const std::vector<Arg> args = regroup(inputs, invocation.args);
    Invocation traced = invocation;
    traced.args = args;
    traced.attrs = &attrs;
    Tensors results(outputs.size());
    dispatch(traced, results);
    return results;
  };
  const PrimitiveGraph graph = lower(name_of(invocation), issue, flatten(invocation.args), outputs);
  return {{graph, name_of(invocation), true, attrs}, ShortCall::from(invocation, graph)};
}

const Program& PlanCache::get(const Invocation& invocation, std::span<const Tensor> outputs) {
  writer_.words.clear();
  feed_signature(writer_, invocation, outputs);
  auto found = current_.find(writer_.words);
  if (found == current_.end()) {
    Signature signature = writer_.words;
    auto aged = older_.extract(signature);
    Plan plan = aged ? std::move(aged.mapped()) : make_plan(invocation, outputs);
    if (current_words_ >= words_per_generation) {
      recent_ = {};
      older_ = std::exchange(current_, {});
      current_words_ = 0;
    }
    current_words_ += signature.size() + words_per_plan;
    found = current_.emplace(std::move(signature), std::move(plan)).first;
  }
  const auto& [signature, plan] = *found;
  recent_[slot_of(invocation.op, invocation.action)] = {plan.short_call.get(), signature.data(),
                                                        &plan.program};
  return plan.program;
}

}  // namespace opdock
