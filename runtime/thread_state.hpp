// Everything that the runtime keeps per thread.
#pragma once

#include <opdock/device.hpp>

namespace opdock {

class AllocatorGuard;
class PlanCache;
class Trace;

/// Plain data, so that a call reaches it without a guard or a function call.
struct ThreadState {
  Trace* trace = nullptr;  // the innermost jit or grad
  const StreamGuard* streams = nullptr;
  const AllocatorGuard* allocator = nullptr;
  PlanCache* plans = nullptr;
  void* scratch = nullptr;  // for the CPU's tiles
  int64_t scratch_bytes = 0;
  void* spare_bodies = nullptr;  // a list, linked through each block's first word
  int spare_room = 0;            // how many more it takes; none before clean-up is arranged
  bool cleans_up = false;
};

[[gnu::tls_model("initial-exec"),
  gnu::visibility("hidden")]] extern constinit thread_local ThreadState thread_state;

/// Has what the calling thread keeps freed when it ends.
void arrange_thread_cleanup();

}  // namespace opdock
