#include <opdock/call.hpp>

#include <algorithm>

#include "runtime/checked_call.hpp"
#include "runtime/graph/trace.hpp"
#include "runtime/plan_cache.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

size_t tensor_count(const OpSchema& op, const ArgSchema& output, Args inputs) {
  if (!output.variadic) return 1;
  const size_t source = list_behind(op, output);
  return source < inputs.size() ? inputs[source].size() : 0;
}

[[gnu::noinline]] Tensor only_visible_output(const Op& op, Args inputs, const Attrs& attrs) {
  const std::vector<ArgSchema>& outputs = op.schema->outputs;
  const auto is_visible = [](const ArgSchema& output) { return !output.hidden; };
  const auto visible = std::find_if(outputs.begin(), outputs.end(), is_visible);
  if (std::count_if(outputs.begin(), outputs.end(), is_visible) != 1 || visible->variadic) {
    fail(ErrorKind::type, "{} does not give one tensor; use call_all", signature_of(*op.schema));
  }
  size_t position = 0;
  for (auto before = outputs.begin(); before != visible; ++before) {
    position += tensor_count(*op.schema, *before, inputs);
  }
  return std::move(call_all(op, inputs, attrs)[position]);
}

[[gnu::noinline]] void dispatch_to_trace(const Invocation& invocation, std::span<Tensor> outputs) {
  Trace& trace = *thread_state.trace;
  if (!any_given(outputs)) return trace.invoke(invocation, outputs);
  compute_then_write(name_of(invocation), outputs,
                     [&](std::span<Tensor> results) { trace.invoke(invocation, results); });
}

[[gnu::noinline]] void dispatch_call(const Op& op, Args inputs, const Attrs& attrs,
                                     std::span<Tensor> outputs) {
  dispatch({.op = &op, .args = inputs, .attrs = &attrs}, outputs);
}

}  // namespace

void dispatch(const Invocation& invocation, std::span<Tensor> outputs) {
  if (thread_state.trace) [[unlikely]] {
    return dispatch_to_trace(invocation, outputs);
  }
  execute(invocation, outputs);
}

size_t output_count(const Op& op, Args inputs) {
  size_t count = 0;
  for (const ArgSchema& output : op.schema->outputs) {
    count += tensor_count(*op.schema, output, inputs);
  }
  return count;
}

std::vector<size_t> output_counts(const Op& op, Args inputs) {
  std::vector<size_t> counts;
  counts.reserve(op.schema->outputs.size());
  for (const ArgSchema& output : op.schema->outputs) {
    counts.push_back(tensor_count(*op.schema, output, inputs));
  }
  return counts;
}

void run_into(const Op& op, Args inputs, const Attrs& attrs, std::span<Tensor> outputs) {
  const ThreadState& state = thread_state;
  if (!state.trace && state.plans && outputs.size() == 1) {
    const ShortCall* short_call = state.plans->recent_short_call(op);
    if (short_call && short_call->try_run(op, inputs, attrs, outputs[0])) return;
  }
  dispatch_call(op, inputs, attrs, outputs);
}

Tensor call(const Op& op, Args inputs, const Attrs& attrs) {
  const std::vector<ArgSchema>& outputs = op.schema->outputs;
  Tensor result;
  if (outputs.size() == 1 && !outputs[0].variadic) [[likely]] {
    run_into(op, inputs, attrs, {&result, 1});
  } else {
    result = only_visible_output(op, inputs, attrs);
  }
  return result;
}

Tensor call(std::string_view name, Args inputs, std::initializer_list<NamedAttr> attrs) {
  const Op& op = find_op(name);
  return attrs.size() == 0 ? call(op, inputs, default_attrs) : call(op, inputs, Attrs(op, attrs));
}

Tensors call_all(const Op& op, Args inputs, const Attrs& attrs) {
  Tensors outputs(output_count(op, inputs));
  run_into(op, inputs, attrs, outputs);
  return outputs;
}

std::vector<TensorType> infer(const Op& op, Args inputs, const Attrs& attrs) {
  CheckedCall call = check_call({.op = &op, .args = inputs, .attrs = &attrs});
  return output_types(call);
}

}  // namespace opdock
