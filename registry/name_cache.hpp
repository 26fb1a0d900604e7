// What names were last found to mean. Reading takes no lock; writers exclude each other. Nothing
// that a reader may hold is freed, and a name keeps its entry, so memory is bounded by the names.
#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <vector>

namespace opdock {

struct Op;

class NameCache {
 public:
  NameCache();

  const Op* find(std::string_view name) const noexcept {
    const Entry* entry = entry_of(name);
    return entry ? entry->op.load(std::memory_order_acquire) : nullptr;
  }

  void remember(std::string_view name, const Op& op);
  void forget_all();

 private:
  struct Entry {
    explicit Entry(std::string_view name) : name(name) {}
    const std::string name;
    std::atomic<const Op*> op = nullptr;
  };

  /// Open addressing. Its size is a power of two, and at least half of it is null.
  using Table = std::vector<std::atomic<Entry*>>;

  Entry* entry_of(std::string_view name) const noexcept {
    const Table& table = *current_.load(std::memory_order_acquire);
    for (size_t slot = std::hash<std::string_view>{}(name);; ++slot) {
      Entry* entry = table[slot & (table.size() - 1)].load(std::memory_order_acquire);
      if (!entry || entry->name == name) return entry;
    }
  }

  static void place(Table& table, Entry& entry);

  std::deque<Entry> entries_;
  std::deque<Table> tables_;
  std::atomic<Table*> current_;
};

}  // namespace opdock
