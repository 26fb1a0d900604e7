// Everything about a call that its Program depends on, as a list of words.
#pragma once

#include <bit>
#include <cstring>

#include "runtime/invocation.hpp"

namespace opdock {

using Signature = std::vector<uint64_t>;

struct SignatureHash {
  size_t operator()(const Signature& words) const {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t)});
  }
};

// The functions below feed a sink, and stop when it returns false. Each length comes before what it
// counts, so a comparison ends at the first difference and never runs past the stored words.

struct SignatureWriter {
  bool operator()(uint64_t word) {
    words.push_back(word);
    return true;
  }
  Signature words;
};

struct SignatureMatcher {
  bool operator()(uint64_t word) { return *next++ == word; }
  const uint64_t* next;
};

template <class Sink>
[[gnu::always_inline]] inline bool feed_layouts(Sink& sink, std::span<const Tensor> tensors) {
  if (!sink(tensors.size())) return false;
  for (const Tensor& tensor : tensors) {
    const detail::TensorBody* body = tensor.body();
    if (!sink(body ? std::bit_cast<uint64_t>(body->header) : ~uint64_t{0})) return false;
    if (!body) continue;
    const int64_t* dims = body->dims();
    for (int axis = body->header.rank; axis > 0; --axis, dims += 2) {
      if (!sink(dims[0]) || !sink(dims[1])) return false;
    }
  }
  return true;
}

template <class Sink>
bool feed_attr(Sink& sink, const OpdockAttr& attr, AttrType type) {
  if (!sink(attr.integer) || !sink(std::bit_cast<uint64_t>(attr.real)) || !sink(attr.count)) {
    return false;
  }
  const size_t item_size = type == AttrType::string ? 1 : sizeof(uint64_t);
  const size_t bytes = size_t(attr.count) * item_size;
  for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(attr.data) + done,
                std::min(sizeof word, bytes - done));
    if (!sink(word)) return false;
  }
  return true;
}

/// Attributes that only kernels read are left out: they pass through a Program at run time.
template <class Sink>
bool feed_planned_attrs(Sink& sink, const Attrs::Bound& bound, Action action) {
  const OpSchema& schema = *bound.op->schema;
  if (!sink(reinterpret_cast<uintptr_t>(bound.op)) || !sink(bound.traced.size())) return false;
  for (size_t index = 0; index < schema.attrs.size(); ++index) {
    const AttrSchema& attr = schema.attrs[index];
    const bool is_planned =
        attr.read_by_shapes ||
        (attr.read_by_formulas && (action == Action::vjp || schema.has_formula()));
    if (is_planned && !feed_attr(sink, bound.records[index], attr.type)) return false;
  }
  return true;
}

template <class Sink>
[[gnu::always_inline]] inline bool feed_signature(Sink& sink, const Invocation& invocation,
                                                  std::span<const Tensor> outputs) {
  const Attrs::Bound* attrs = invocation.attrs->bound();
  if (!sink(reinterpret_cast<uintptr_t>(invocation.op)) ||
      !sink(invocation.args.size() << 8 | uint64_t(invocation.action) << 1 | (attrs != nullptr)) ||
      !sink(std::bit_cast<uint32_t>(invocation.scalars))) {
    return false;
  }
  for (const Arg& arg : invocation.args) {
    if (!feed_layouts(sink, arg)) return false;
  }
  if (!feed_layouts(sink, outputs)) return false;
  if (attrs && !feed_planned_attrs(sink, *attrs, invocation.action)) return false;
  if (invocation.wanted) {
    for (const bool is_wanted : *invocation.wanted) {
      if (!sink(is_wanted)) return false;
    }
  }
  return true;
}

}  // namespace opdock
