#include "runtime/cpu/threads.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>
#include <opdock/device.hpp>

#include <chrono>
#include <map>

#include "runtime/environment.hpp"
#include "runtime/fork_safe_mutex.hpp"
#include "schema/fail.hpp"

// Null unless the process runs under ThreadSanitizer.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier)
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
// NOLINTEND(bugprone-reserved-identifier)
}

namespace opdock {
namespace cpu {
namespace {

// Handing work to a thread that is still spinning, and waiting for it, costs a microsecond or two.
constexpr float worth_threads_nanoseconds = 5e3F;

// Below this each thread gets the same part in every run, and finds it in its cache. Above it,
// smaller parts even out a core that is busy with something else.
constexpr float worth_balancing_nanoseconds = 4e6F;
constexpr int64_t parts_per_thread = 8;

constexpr int max_threads = 4096;

constinit std::atomic<int> chosen_threads = 0;
constinit std::atomic<tbb::task_arena*> current_arena = nullptr;

// The child of a fork has none of oneTBB's threads but all of its locks, and could hang in it.
constinit std::atomic<bool> is_forked_child = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });

// Never destroyed, since another thread may be inside.
ForkSafeMutex& arenas_mutex = *new ForkSafeMutex;
std::map<int, tbb::task_arena>& arenas = *new std::map<int, tbb::task_arena>;

tbb::task_arena& arena_for(int threads) {
  const std::lock_guard lock(arenas_mutex);
  tbb::task_arena& arena = arenas.try_emplace(threads, threads).first->second;
  arena.initialize();
  return arena;
}

/// Null when there is only the calling thread.
tbb::task_arena* usable_arena() {
  if (is_forked_child.load(std::memory_order_relaxed) || thread_count() == 1) return nullptr;
  tbb::task_arena* arena = current_arena.load(std::memory_order_acquire);
  if (!arena)
    current_arena = arena = &arena_for(std::min(thread_count(), tbb::info::default_concurrency()));
  return arena;
}

/// ThreadSanitizer cannot see how oneTBB orders a loop's start, its parts and its end. This makes
/// one of its calls on the way in, and one on the way out. Builds with that sanitizer do not
/// instrument this file, since it holds oneTBB's inline code.
class HandOver {
 public:
  using Notice = void (*)(void*);

  HandOver(Notice on_entry, void* start, Notice on_exit, void* end) : on_exit_(on_exit), end_(end) {
    if (on_entry) on_entry(start);
  }
  HandOver(const HandOver&) = delete;
  ~HandOver() {
    if (on_exit_) on_exit_(end_);
  }

 private:
  Notice on_exit_;
  void* end_;
};

void run_timed(int64_t begin, int64_t end, int64_t count, LoopPace& pace, const RangeBody& body) {
  const auto start = std::chrono::steady_clock::now();
  body(begin, end);
  const std::chrono::duration<float, std::nano> taken = std::chrono::steady_clock::now() - start;
  pace.nanoseconds.store(taken.count() * float(count) / float(end - begin),
                         std::memory_order_relaxed);
}

}  // namespace

void run_ranges(int64_t count, LoopPace& pace, const RangeBody& body) {
  const float expected = pace.nanoseconds.load(std::memory_order_relaxed);
  const uint32_t runs = pace.runs.load(std::memory_order_relaxed);
  pace.runs.store(runs + 1, std::memory_order_relaxed);
  // The first runs are cold. Later, reading the clock every time would show in a short loop.
  const bool is_timed = runs < 4 || runs % 16 == 0;
  tbb::task_arena* arena = expected < worth_threads_nanoseconds ? nullptr : usable_arena();
  if (!arena) return is_timed ? run_timed(0, count, count, pace, body) : body(0, count);

  char start = 0, end = 0;
  const HandOver loop(__tsan_release, &start, __tsan_acquire, &end);
  const auto run_part = [&](const tbb::blocked_range<int64_t>& part) {
    const HandOver inside(__tsan_acquire, &start, __tsan_release, &end);
    if (is_timed && part.begin() == 0) return run_timed(0, part.end(), count, pace, body);
    body(part.begin(), part.end());
  };
  // The loop runs with the caller's floating-point settings, and a host that cancels its own tasks
  // cannot leave it half done.
  tbb::task_group_context context(tbb::task_group_context::isolated,
                                  tbb::task_group_context::fp_settings);
  const auto run_parts = [&] {
    if (expected < worth_balancing_nanoseconds) {
      tbb::parallel_for(tbb::blocked_range<int64_t>(0, count), run_part, tbb::static_partitioner(),
                        context);
    } else {
      const int64_t grain = (count - 1) / (arena->max_concurrency() * parts_per_thread) + 1;
      tbb::parallel_for(tbb::blocked_range<int64_t>(0, count, grain), run_part,
                        tbb::simple_partitioner(), context);
    }
  };
  // Without isolation, a thread that waits for this loop takes parts of others, and so enters a
  // kernel while it holds that kernel's locks and thread_local buffers.
  arena->execute([&] { tbb::this_task_arena::isolate(run_parts); });
}

}  // namespace cpu

int thread_count() {
  if (cpu::chosen_threads.load(std::memory_order_relaxed) == 0) {
    const auto configured = number_from_environment("OPDOCK_NUM_THREADS", 1, cpu::max_threads);
    int unset = 0;
    cpu::chosen_threads.compare_exchange_strong(unset, configured ? int(*configured)
                                                       : cpu::is_forked_child
                                                           ? 1
                                                           : tbb::info::default_concurrency());
  }
  return cpu::chosen_threads.load(std::memory_order_relaxed);
}

void set_thread_count(int count) {
  if (count < 1 || count > cpu::max_threads) {
    fail(ErrorKind::value, "the thread count is {}, expected 1 to {}", count, cpu::max_threads);
  }
  cpu::chosen_threads = count;
  cpu::current_arena = nullptr;
}

}  // namespace opdock
