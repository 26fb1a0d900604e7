#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/cuda/kernel_source.hpp"

namespace opdock::cuda {
namespace {

constexpr int64_t least_list_capacity = OPDOCK_MAX_RANK;

std::string_view text_of(const OpdockAttr& attr) {
  return {static_cast<const char*>(attr.data), size_t(attr.count)};
}

}  // namespace

bool FixedAttr::admits(NodeAttrs attrs) const {
  const OpdockAttr& value = *attrs[node][attr];
  return is_string ? text == text_of(value) : value.count <= capacity;
}

std::vector<FixedAttr> fix_attrs(const Group& group, NodeAttrs attrs) {
  std::vector<FixedAttr> fixed;
  for (size_t node = 0; node < group.nodes.size(); ++node) {
    const std::vector<AttrType>& types = group.nodes[node].attr_types;
    for (size_t attr = 0; attr < types.size(); ++attr) {
      if (types[attr] == AttrType::string) {
        fixed.push_back({node, attr, true, std::string(text_of(*attrs[node][attr]))});
      } else if (types[attr] == AttrType::ints || types[attr] == AttrType::floats) {
        const auto count = uint64_t(std::max(attrs[node][attr]->count, least_list_capacity));
        fixed.push_back({.node = node, .attr = attr, .capacity = int64_t(std::bit_ceil(count))});
      }
    }
  }
  return fixed;
}

void ParameterLayout::fill(uint64_t* destination, void* const* pointers, NodeAttrs attrs) const {
  std::ranges::copy(words, destination);
  for (const Slot& slot : slots) {
    uint64_t* word = destination + slot.word;
    const auto attr = [&]() -> const OpdockAttr& { return *attrs[slot.index][slot.detail]; };
    switch (slot.kind) {
      case Slot::Kind::pointer: *word = reinterpret_cast<uintptr_t>(pointers[slot.index]); break;
      case Slot::Kind::scalar: std::memcpy(word, pointers[slot.index], slot.detail); break;
      case Slot::Kind::integer: *word = attr().integer; break;
      case Slot::Kind::real: *word = std::bit_cast<uint64_t>(attr().real); break;
      case Slot::Kind::list:
        *word = attr().count;
        if (*word > 0) std::memcpy(word + 1, attr().data, *word * sizeof(uint64_t));
        break;
    }
  }
}

}  // namespace opdock::cuda
