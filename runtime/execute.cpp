// Eager calls: find the Program, and run it.
#include <algorithm>

#include "runtime/autograd/vjp.hpp"
#include "runtime/formula.hpp"
#include "runtime/graph/trace.hpp"
#include "runtime/plan_cache.hpp"

namespace opdock {
namespace {

/// Values from a `grad` that has ended are ordinary tensors; other traced values are an error.
void execute_on_values(const Invocation& invocation, std::span<Tensor> outputs) {
  Tensors inputs = flatten(invocation.args);
  for (std::span<Tensor> tensors : {std::span(inputs), outputs}) {
    for (Tensor& tensor : tensors) {
      if (tensor) tensor = concrete_value(tensor);
    }
  }
  const std::vector<Arg> args = regroup(inputs, invocation.args);
  Invocation concrete = invocation;
  concrete.args = args;
  execute(concrete, outputs);
}

/// A formula that uses a size which a kernel decides has no static plan, and runs op by op.
void expand_eagerly(const Invocation& invocation, std::span<Tensor> outputs) {
  compute_then_write(name_of(invocation), outputs, [&](std::span<Tensor> results) {
    Tensors values = invocation.action == Action::vjp ? expand_vjp(invocation, nullptr)
                                                      : evaluate_formula(check_call(invocation));
    std::move(values.begin(), values.end(), results.begin());
  });
}

[[gnu::noinline]] void execute_apart(const Invocation& invocation, std::span<Tensor> outputs) {
  compute_then_write(name_of(invocation), outputs,
                     [&](std::span<Tensor> results) { execute(invocation, results); });
}

/// Null when the invocation has been dealt with in another way.
[[gnu::noinline]] const Program* find_or_divert(const Invocation& invocation,
                                                std::span<Tensor> outputs) {
  const TraceSwitch untraced(nullptr);
  if (invocation.action == Action::write) {
    Tensor target = invocation.args[0][0];
    execute({.action = Action::stop_gradient, .args = invocation.args.subspan(1)}, {&target, 1});
    return nullptr;
  }
  if (any_traced(outputs) ||
      std::any_of(invocation.args.begin(), invocation.args.end(), any_traced)) {
    execute_on_values(invocation, outputs);
    return nullptr;
  }
  if (!thread_state.plans) {
    arrange_thread_cleanup();
    thread_state.plans = new PlanCache;
  }
  try {
    return &thread_state.plans->get(invocation, outputs);
  } catch (const UndecidedSize&) {
    expand_eagerly(invocation, outputs);
    return nullptr;
  }
}

}  // namespace

void execute(const Invocation& invocation, std::span<Tensor> outputs) {
  PlanCache* plans = thread_state.plans;
  const Program* program = plans ? plans->find_recent(invocation, outputs) : nullptr;
  if (!program) [[unlikely]] {
    program = find_or_divert(invocation, outputs);
    if (!program) return;
  }
  if (!program->run(invocation.args, outputs, invocation.attrs->bound())) [[unlikely]] {
    execute_apart(invocation, outputs);
  }
}

}  // namespace opdock
