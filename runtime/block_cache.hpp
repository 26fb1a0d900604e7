// Keeps freed memory for the next allocation of a like size.
#pragma once

#include <opdock/device.hpp>

#include <deque>
#include <map>

#include "runtime/fork_safe_mutex.hpp"

namespace opdock {

/// The unused bytes that a device may hold: `usual`, or as many MiB as OPDOCK_CACHE_MB says.
int64_t configured_capacity(int64_t usual);

/// Where blocks come from. The cache holds no lock while it calls these.
class BlockSource {
 public:
  /// Null when there is no memory left.
  virtual void* obtain(int64_t bytes) = 0;

  /// Work queued on `stream` may still use the block.
  virtual void give_back(void* block, int64_t bytes, Stream stream) noexcept = 0;

 protected:
  ~BlockSource() = default;
};

/// A block is reused only on the stream that released it, which orders the two uses. Thread-safe;
/// it must live as long as the process.
class BlockCache {
 public:
  /// Holds at most `capacity` unused bytes, or as many MiB as OPDOCK_CACHE_MB says.
  BlockCache(BlockSource& source, int64_t capacity);

  /// Null when there is no memory left even with the cache emptied.
  void* allocate(int64_t bytes, Stream stream);
  void release(void* block, int64_t bytes, Stream stream) noexcept;

  void empty() { trim_to(0); }
  MemoryStats stats();
  void reset_peak();

 private:
  struct Unused {
    void* block;
    uint64_t released_at;
  };

  void trim_to(int64_t bytes) noexcept;

  BlockSource& source_;
  const int64_t capacity_;
  ForkSafeMutex mutex_;
  std::map<std::pair<int64_t, Stream>, std::deque<Unused>> unused_;  // the newest last
  uint64_t clock_ = 0;
  MemoryStats stats_;
};

}  // namespace opdock
