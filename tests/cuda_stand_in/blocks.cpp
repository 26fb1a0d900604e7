// Runs a kernel's blocks one after another, each thread on a fiber of its own.
#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "tests/cuda_stand_in/machine.hpp"

namespace stand_in {
namespace {

constexpr unsigned most_threads = 256, warp_threads = 32;
constexpr size_t stack_bytes = size_t{256} << 10;

/// For __builtin_setjmp, which switches without swapcontext's system calls.
using Place = std::array<void*, 5>;

struct Fiber {
  enum class State : uint8_t { ready, at_shuffle, at_barrier, done };

  Place place{};
  State state = State::done;
  bool is_started = false;
  unsigned long bits = 0;
  unsigned distance = 0;
};
using State = Fiber::State;

// The machine's mutex guards all of these.
Services services;
std::array<Fiber, most_threads> fibers;
alignas(64) char stacks[most_threads][stack_bytes];
alignas(16) char parameter[4096];
Place scheduler;
const Entry* running;
void* module_base;

[[noreturn, gnu::noinline]] void jump(Place& to) { __builtin_longjmp(to.data(), 1); }

[[gnu::noinline]] void pause(State state) {
  Fiber& fiber = fibers[services.thread.x];
  fiber.state = state;
  if (__builtin_setjmp(fiber.place.data()) == 0) jump(scheduler);
}

void fiber_main() {
  for (;;) {
    running->run(parameter);
    pause(State::done);
  }
}

[[gnu::noinline]] void start(unsigned thread) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stacks[thread], .ss_flags = 0, .ss_size = stack_bytes};
  makecontext(&context, fiber_main, 0);
  fibers[thread].is_started = true;
  setcontext(&context);
}

[[gnu::noinline]] void resume(unsigned thread) {
  services.thread.x = thread;
  if (__builtin_setjmp(scheduler.data()) != 0) return;
  if (!fibers[services.thread.x].is_started) start(services.thread.x);
  jump(fibers[services.thread.x].place);
}

unsigned long shuffle_down(unsigned mask, unsigned long bits, unsigned distance) {
  require(mask == ~0U, "a shuffle of part of a warp");
  Fiber& fiber = fibers[services.thread.x];
  fiber.bits = bits;
  fiber.distance = distance;
  pause(State::at_shuffle);
  return fiber.bits;
}

bool is_within(const void* address, const void* start, size_t bytes) {
  return address >= start && address < static_cast<const char*>(start) + bytes;
}

void check_access(const void* address, unsigned long bytes) {
  if (is_within(address, stacks, sizeof(stacks)) ||
      is_within(address, &services, sizeof(services)) ||
      is_within(address, parameter, running->parameter_bytes) ||
      check_device_access(address, bytes)) {
    return;
  }
  dl_find_object owner{};
  require(_dl_find_object(const_cast<void*>(address), &owner) == 0 &&
              owner.dlfo_map_start == module_base,
          "a kernel touched host memory");
}

bool all_are(std::span<const Fiber> threads, State state) {
  return std::ranges::all_of(threads, [&](const Fiber& fiber) { return fiber.state == state; });
}

/// Runs a warp until none of its threads can go on without the other warps.
void run_warp(unsigned first, bool backwards) {
  const std::span<Fiber> warp(&fibers[first], warp_threads);
  for (;;) {
    for (unsigned i = 0; i < warp_threads; ++i)
      resume(first + (backwards ? warp_threads - 1 - i : i));
    if (!all_are(warp, State::at_shuffle)) return;
    for (unsigned lane = 0; lane < warp_threads; ++lane) {
      const unsigned source = lane + warp[lane].distance;
      if (source < warp_threads) warp[lane].bits = warp[source].bits;
    }
  }
}

/// Neighbouring blocks run their threads in opposite orders, which shows a missing barrier.
void run_block(unsigned block, unsigned threads) {
  const std::span<Fiber> all(fibers.data(), threads);
  const bool backwards = block % 2 == 1;
  services.block.x = block;
  do {
    for (unsigned i = 0; i < threads; i += warp_threads) {
      run_warp(backwards ? threads - warp_threads - i : i, backwards);
    }
  } while (all_are(all, State::at_barrier));
  require(all_are(all, State::done), "only some threads reached a barrier or a shuffle");
}

void run_grid(const Entry* entry, unsigned blocks, unsigned threads, const std::string& bytes) {
  services = {
      .barrier = [] { pause(State::at_barrier); },
      .shuffle_down = shuffle_down,
      .check_access = check_access,
      .misaligned = [](const void* at) { die(fmt::format("a misaligned access at {}", at)); }};
  *entry->services = &services;
  running = entry;
  Dl_info module{};
  dladdr(entry, &module);
  module_base = module.dli_fbase;
  bytes.copy(static_cast<char*>(parameter), bytes.size());
  with_device_memory([&] {
    for (unsigned block = blocks; block-- > 0;) run_block(block, threads);
  });
}

}  // namespace

Work prepare_launch(const Call& call, const CUDA_KERNEL_NODE_PARAMS& launch) {
  const unsigned blocks = launch.gridDimX, threads = launch.blockDimX;
  require(launch.func && launch.func->context == call.context(), "a kernel of another context");
  require(blocks >= 1 && blocks < 1U << 31 && launch.gridDimY == 1 && launch.gridDimZ == 1,
          "a grid of {} blocks", blocks);
  require(threads > 0 && threads <= most_threads && threads % warp_threads == 0 &&
              launch.blockDimY == 1 && launch.blockDimZ == 1,
          "a block of {} threads", threads);
  require(launch.kernelParams && !launch.extra, "parameters that are not in kernelParams");
  const Entry* entry = launch.func->entry;
  require(entry->parameter_bytes <= sizeof(parameter), "{} bytes of parameters",
          entry->parameter_bytes);
  return
      [=, bytes = std::string(static_cast<char*>(launch.kernelParams[0]), entry->parameter_bytes)] {
        run_grid(entry, blocks, threads, bytes);
      };
}

}  // namespace stand_in
