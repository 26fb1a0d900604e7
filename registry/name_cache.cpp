#include "registry/name_cache.hpp"

namespace opdock {

NameCache::NameCache() : current_(&tables_.emplace_back(256)) {}

void NameCache::place(Table& table, Entry& entry) {
  size_t slot = std::hash<std::string_view>{}(entry.name);
  while (table[slot & (table.size() - 1)].load(std::memory_order_relaxed)) ++slot;
  table[slot & (table.size() - 1)].store(&entry, std::memory_order_release);
}

void NameCache::remember(std::string_view name, const Op& op) {
  Entry* entry = entry_of(name);
  if (!entry) {
    if (const size_t size = tables_.back().size(); 2 * entries_.size() >= size) {
      Table& larger = tables_.emplace_back(2 * size);
      for (Entry& known : entries_) place(larger, known);
      current_.store(&larger, std::memory_order_release);
    }
    entry = &entries_.emplace_back(name);
    place(tables_.back(), *entry);
  }
  entry->op.store(&op, std::memory_order_release);
}

void NameCache::forget_all() {
  for (Entry& entry : entries_) entry.op.store(nullptr, std::memory_order_release);
}

}  // namespace opdock
