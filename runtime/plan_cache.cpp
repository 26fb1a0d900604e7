#include "runtime/plan_cache.hpp"

#include "runtime/graph/lowering.hpp"

namespace opdock {
namespace {

// About a thousand ordinary calls, or a few with very long lists.
constexpr size_t words_per_generation = size_t{1} << 15;

std::unique_ptr<Program> make_program(const Invocation& invocation,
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
  return std::make_unique<Program>(
      lower(name_of(invocation), issue, flatten(invocation.args), outputs), name_of(invocation),
      true, attrs);
}

}  // namespace

const Program& PlanCache::get(const Invocation& invocation, std::span<const Tensor> outputs) {
  SignatureWriter writer;
  writer.words.reserve(32);
  feed_signature(writer, invocation, outputs);
  auto found = current_.find(writer.words);
  if (found == current_.end()) {
    auto aged = older_.extract(writer.words);
    auto program = aged ? std::move(aged.mapped()) : make_program(invocation, outputs);
    if (current_words_ >= words_per_generation) {
      older_ = std::exchange(current_, {});
      current_words_ = 0;
      recent_ = {};
    }
    current_words_ += writer.words.size() + 16;
    found = current_.emplace(std::move(writer.words), std::move(program)).first;
  }
  recent_[slot_of(invocation)] = {found->first.data(), found->second.get()};
  return *found->second;
}

}  // namespace opdock
