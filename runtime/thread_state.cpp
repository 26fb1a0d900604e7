#include "runtime/thread_state.hpp"

#include <pthread.h>

#include <cstdlib>
#include <utility>

#include "runtime/address_sanitizer.hpp"
#include "runtime/plan_cache.hpp"

namespace opdock {
namespace {

// Reuse would hide a use after free.
constexpr int spare_body_limit = has_address_sanitizer ? 0 : 256;

void clean_up(void* /*unused*/) {
  ThreadState& state = thread_state;
  delete std::exchange(state.plans, nullptr);
  std::free(state.scratch);
  while (state.spare_bodies) {
    std::free(std::exchange(state.spare_bodies, *static_cast<void**>(state.spare_bodies)));
  }
  state = {};
}

const pthread_key_t cleanup_key = [] {
  pthread_key_t created{};
  pthread_key_create(&created, clean_up);
  return created;
}();

}  // namespace

constinit thread_local ThreadState thread_state;

// A key's destructor runs after those of thread_local objects, which may hold tensors, and never
// for the main thread, whose devices may be gone by then.
void arrange_thread_cleanup() {
  if (std::exchange(thread_state.cleans_up, true)) return;
  pthread_setspecific(cleanup_key, &thread_state);
  thread_state.spare_room = spare_body_limit;
}

}  // namespace opdock
