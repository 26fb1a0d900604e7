#include "runtime/short_call.hpp"

#include "runtime/layout.hpp"

namespace opdock {
namespace {

// Beyond this the call's own cost hardly shows, and threads may pay.
constexpr int64_t max_elements = 1024;

}  // namespace

std::unique_ptr<ShortCall> ShortCall::from(const Invocation& invocation,
                                           const PrimitiveGraph& graph) {
  if (invocation.action != Action::call || graph.primitives.size() != 1) return nullptr;
  const Primitive& only = graph.primitives[0];
  const size_t input_count = invocation.args.size();
  const int64_t count = element_count(only.domain);
  if (only.kind != Primitive::Kind::element || !only.kernel || !only.kernel->span ||
      only.attrs.bound()->op != invocation.op || invocation.op->schema->inputs[0].variadic ||
      only.writes.size() != 1 || only.reads.size() != input_count || input_count > max_inputs ||
      count == 0 || count > max_elements) {
    return nullptr;
  }
  const View& result = only.writes[0];
  const auto is_plain = [&](const View& view) {
    return !view.weak && !is_half(view.type.dtype) && graph.is_whole(view) &&
           view.type.shape == only.domain && view.strides == result.strides;
  };
  if (!is_plain(result) || !std::all_of(only.reads.begin(), only.reads.end(), is_plain))
    return nullptr;

  auto call = std::make_unique<ShortCall>();
  call->op_ = invocation.op;
  call->span_ = only.kernel->span;
  call->input_count_ = input_count;
  for (size_t index = 0; index < input_count; ++index) {
    const Tensor& input = invocation.args[index][0];
    call->inputs_[index] = {input.body()->header, count * size_of(input.dtype())};
  }
  call->result_ = {result.type, result.strides};
  call->planned_attrs_ = only.attrs;
  call->default_records_ = only.attrs.bound()->pointers.data();
  call->has_defaults_ = !invocation.attrs->bound();
  const std::vector<AttrSchema>& attrs = invocation.op->schema->attrs;
  call->takes_any_attrs_ =
      std::none_of(attrs.begin(), attrs.end(), std::mem_fn(&AttrSchema::read_by_shapes));
  return call;
}

}  // namespace opdock
