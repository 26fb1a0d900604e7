#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "error.hpp"

/// What cudaStream_t points to.
struct CUstream_st;

namespace opdock {

/// A kernel's way to the runtime. It is valid until the kernel returns.
class Context {
 public:
  explicit Context(const OpdockCall* call) : call_(call) {}

  /// Runs `body(begin, end)` over [0, count) in chunks of `grain` items, and waits for it. The
  /// chunks never depend on the number of threads. When a chunk throws, so does this.
  template <class Body>
  void parallel_for(std::int64_t count, std::int64_t grain, Body&& body) const {
    auto* target = &body;
    const OpdockLoopBody run_chunk = [](void* context, std::int64_t begin, std::int64_t end) {
      return detail::guarded([&] { (**static_cast<decltype(target)*>(context))(begin, end); });
    };
    detail::throw_if_failed(
        host().parallel_for(call_, count, grain, run_chunk, static_cast<void*>(&target)));
  }

  /// The runtime chooses the grain from `count`.
  template <class Body>
  void parallel_for(std::int64_t count, Body&& body) const {
    parallel_for(count, 0, body);
  }

  /// The stream to queue work on; null on the CPU. It is a cudaStream_t, and converts to an
  /// aclrtStream.
  CUstream_st* stream() const { return static_cast<CUstream_st*>(call_->stream); }

  OpdockDevice device() const { return call_->device; }

  /// Uninitialised memory on the call's device, aligned to 64 bytes. It lasts until the kernel has
  /// returned and its queued work is done.
  template <class T>
  T* workspace(std::int64_t count) const {
    constexpr std::int64_t item_size = sizeof(T);
    if (count < 0) {
      throw KernelError(OPDOCK_VALUE_ERROR, "a workspace cannot have " + items(count));
    }
    if (count > std::numeric_limits<std::int64_t>::max() / item_size) {
      throw KernelError(OPDOCK_OUT_OF_MEMORY, "no memory for a workspace of " + items(count));
    }
    void* memory = nullptr;
    detail::throw_if_failed(host().workspace(call_, count * item_size, &memory));
    return static_cast<T*>(memory);
  }

  /// The size bound to a shape symbol; for `*B`, `dim("B")` is the product of its axes.
  std::int64_t dim(const char* symbol) const {
    std::int64_t size = 0;
    detail::throw_if_failed(host().symbol_size(call_, symbol + (*symbol == '*' ? 1 : 0), &size));
    return size;
  }
  std::int64_t dim(const std::string& symbol) const { return dim(symbol.c_str()); }

  // The C interface underneath.
  const OpdockCall& call() const { return *call_; }
  const OpdockHost& host() const { return *detail::host; }

 private:
  static std::string items(std::int64_t count) { return std::to_string(count) + " items"; }

  const OpdockCall* call_;
};

}  // namespace opdock
