#include "runtime/graph/simplify.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "runtime/layout.hpp"
#include "runtime/signature.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

using Source = Buffer::Source;

void feed_view(SignatureWriter& sink, const View& view) {
  sink(uint64_t(view.type.dtype) << 8 | uint64_t(view.weak) << 7 | view.type.shape.size());
  sink(view.offset);
  for (const int64_t size : view.type.shape) sink(size);
  for (const int64_t stride : view.strides) sink(stride);
}

/// Equal for primitives that compute the same. An epoch ends at each impure primitive.
Signature identity_of(const Primitive& primitive, uint64_t epoch) {
  SignatureWriter sink;
  sink.words.reserve(32);
  sink(epoch);
  sink(reinterpret_cast<uintptr_t>(primitive.kernel));
  sink(uint64_t(primitive.kind) << 8 | uint64_t(primitive.reduce_op));
  sink(uint64_t(primitive.device.kind) << 16 | uint16_t(primitive.device.index));
  sink(primitive.reads.size());
  for_each_dependency(primitive, [&](const View& view) {
    sink(view.buffer);
    feed_view(sink, view);
  });
  for (const View& view : primitive.writes) {
    sink(view.buffer == no_buffer);
    feed_view(sink, view);
  }
  for (const View& view : primitive.traced_attrs) sink(view.buffer);
  for (const bool is_reduced : primitive.reduced) sink(is_reduced);
  if (primitive.details) {
    for (const int64_t count : primitive.details->counts) sink(count);
    for (const Symbol<int64_t>& symbol : primitive.details->symbols)
      sink(element_count(symbol.sizes));
  }
  if (const Attrs::Bound* attrs = primitive.attrs.bound()) {
    for (size_t index = 0; index < attrs->records.size(); ++index) {
      feed_attr(sink, attrs->records[index], attrs->op->schema->attrs[index].type);
    }
  }
  return std::move(sink.words);
}

bool is_settled_temporary(const PrimitiveGraph& graph, const View& view) {
  const Buffer& buffer = graph.buffers[view.buffer];
  return buffer.source == Source::temporary && buffer.mutated_by.empty();
}

bool is_needless_copy(const PrimitiveGraph& graph, const Primitive& primitive) {
  if (!primitive.is_copy()) return false;
  const View& from = primitive.reads[0];
  const View& to = primitive.writes[0];
  return is_settled_temporary(graph, from) && graph.is_whole(from) && from.type == to.type &&
         same_strides(to.type.shape, from.strides, to.strides);
}

/// Returns, for each buffer, the one that now holds its values.
std::vector<int> merge_repeats(PrimitiveGraph& graph) {
  std::vector<int> holder(graph.buffers.size());
  std::iota(holder.begin(), holder.end(), 0);
  if (graph.primitives.size() < 2) return holder;
  std::unordered_map<Signature, const Primitive*, SignatureHash> seen(graph.primitives.size());
  uint64_t epoch = 0;
  for (Primitive& primitive : graph.primitives) {
    for_each_dependency(primitive, [&](View& view) { view.buffer = holder[view.buffer]; });
    epoch += !primitive.pure;
    // Two results of a size that their kernel decides could not be given memory of their own again.
    const auto can_share = [&](const View& view) {
      return view.buffer == no_buffer ||
             (is_settled_temporary(graph, view) && !is_dynamic(view.type.shape));
    };
    if (!primitive.pure ||
        !std::all_of(primitive.writes.begin(), primitive.writes.end(), can_share)) {
      continue;
    }
    if (is_needless_copy(graph, primitive)) {
      holder[primitive.writes[0].buffer] = primitive.reads[0].buffer;
      continue;
    }
    const Primitive* first =
        seen.try_emplace(identity_of(primitive, epoch), &primitive).first->second;
    for (size_t index = 0; index < primitive.writes.size(); ++index) {
      const int buffer = primitive.writes[index].buffer;
      if (buffer != no_buffer) holder[buffer] = first->writes[index].buffer;
    }
  }
  return holder;
}

void send_into(PrimitiveGraph& graph, View& result, const Tensor& given, int output,
               std::string_view name, bool is_unshared) {
  if (is_dynamic(result.type.shape)) {
    fail(ErrorKind::value, "{}: the kernel decides the size of this output, so it cannot be given",
         name);
  }
  check_given_output(name, given, result.weak ? type_of(given) : result.type);
  Buffer& buffer = graph.buffers[result.buffer];
  if (is_unshared && buffer.source == Source::temporary && !buffer.holds_scalar &&
      graph.is_whole(result) && same_strides(result.type.shape, result.strides, given.strides())) {
    buffer.source = Source::given_output;
    buffer.output = output;
    return;
  }
  const View target = graph.add_buffer({.source = Source::given_output,
                                        .type = type_of(given),
                                        .strides = to_shape(given.strides()),
                                        .output = output});
  graph.add_copy(result, target, name);
  result = target;
}

}  // namespace

void simplify(PrimitiveGraph& graph, std::string_view name, std::span<const Tensor> outputs) {
  const std::vector<int> holder = merge_repeats(graph);
  std::vector<int> result_count(holder.size());
  std::vector<int> claimed_for(holder.size(), no_buffer);  // what a result's buffer first stood for
  for (const View& result : graph.results) {
    if (result.buffer != no_buffer) ++result_count[holder[result.buffer]];
  }
  for (size_t index = 0; index < graph.results.size(); ++index) {
    View& result = graph.results[index];
    if (result.buffer == no_buffer) continue;
    const int original = std::exchange(result.buffer, holder[result.buffer]);
    const Buffer& buffer = graph.buffers[result.buffer];
    if (buffer.constant && is_placeholder(buffer.constant)) continue;
    if (outputs[index]) {
      send_into(graph, result, outputs[index], int(index), name, result_count[result.buffer] == 1);
      continue;
    }
    int& claim = claimed_for[result.buffer];
    if (claim == no_buffer) claim = original;
    if (!result.weak &&
        (claim != original || buffer.holds_scalar || buffer.source == Source::constant)) {
      result = graph.add_copy(result, row_major_strides(result.type.shape), name);
    }
  }
}

}  // namespace opdock
