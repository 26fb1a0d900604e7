#include "runtime/block_cache.hpp"

#include <algorithm>
#include <bit>

#include "runtime/environment.hpp"

namespace opdock {
namespace {

/// Eight sizes per power of two, so at most an eighth of a block is waste.
int64_t size_class(int64_t bytes) {
  const int64_t step = std::max<int64_t>(512, int64_t(std::bit_floor(uint64_t(bytes)) / 8));
  return (bytes + step - 1) & -step;
}

}  // namespace

int64_t configured_capacity(int64_t usual) {
  const auto megabytes = number_from_environment("OPDOCK_CACHE_MB", 0, int64_t{1} << 30);
  return megabytes ? *megabytes << 20 : usual;
}

BlockCache::BlockCache(BlockSource& source, int64_t capacity)
    : source_(source), capacity_(configured_capacity(capacity)) {}

void* BlockCache::allocate(int64_t bytes, Stream stream) {
  if (bytes > int64_t{1} << 62) return nullptr;
  bytes = size_class(bytes);
  void* block = nullptr;
  std::unique_lock lock(mutex_);
  if (const auto found = unused_.find({bytes, stream});
      found != unused_.end() && !found->second.empty()) {
    block = found->second.back().block;
    found->second.pop_back();
    stats_.cached -= bytes;
  } else {
    lock.unlock();
    block = source_.obtain(bytes);
    if (!block) {
      empty();
      block = source_.obtain(bytes);
    }
    if (!block) return nullptr;
    lock.lock();
  }
  stats_.in_use += bytes;
  stats_.peak = std::max(stats_.peak, stats_.in_use);
  return block;
}

void BlockCache::release(void* block, int64_t bytes, Stream stream) noexcept {
  bytes = size_class(bytes);
  std::unique_lock lock(mutex_);
  stats_.in_use -= bytes;
  if (bytes > capacity_) {
    lock.unlock();
    source_.give_back(block, bytes, stream);
    return;
  }
  unused_[{bytes, stream}].push_back({block, ++clock_});
  stats_.cached += bytes;
  if (stats_.cached > capacity_) {
    lock.unlock();
    trim_to(capacity_);
  }
}

void BlockCache::trim_to(int64_t bytes) noexcept {
  std::unique_lock lock(mutex_);
  while (stats_.cached > bytes) {
    std::erase_if(unused_, [](const auto& entry) { return entry.second.empty(); });
    const auto oldest = std::min_element(unused_.begin(), unused_.end(), [](auto& a, auto& b) {
      return a.second.front().released_at < b.second.front().released_at;
    });
    const auto [size, stream] = oldest->first;
    void* block = oldest->second.front().block;
    oldest->second.pop_front();
    stats_.cached -= size;
    lock.unlock();
    source_.give_back(block, size, stream);
    lock.lock();
  }
}

MemoryStats BlockCache::stats() {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void BlockCache::reset_peak() {
  const std::lock_guard lock(mutex_);
  stats_.peak = stats_.in_use;
}

}  // namespace opdock
