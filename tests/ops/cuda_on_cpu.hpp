// Enough of CUDA C++ to run the nn plugin's kernels on a CPU, with a fiber for each thread of a
// block. It shows faults of indexing and of barriers; it says nothing of speed or of the real
// compiler.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <stdexcept>

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __shared__ static

struct dim3 {
  dim3(unsigned size = 1) : x(size) {}
  unsigned x;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  void* stream;
};

inline dim3 gridDim, blockDim, blockIdx, threadIdx;

namespace fibers {

inline constexpr unsigned warp_size = 32, most_threads = 1024, stack_size = 16384;

/// What a fiber waits for when it gives way.
enum class Waits : unsigned char { nothing, warp, block, ended };

inline ucontext_t scheduler, threads[most_threads];
inline Waits waits[most_threads];
inline std::function<void()> kernel;

inline void wait_for(Waits group) {
  waits[threadIdx.x] = group;
  swapcontext(&threads[threadIdx.x], &scheduler);
}

inline void run_thread() {
  kernel();
  waits[threadIdx.x] = Waits::ended;
}

/// Runs a warp until it ends or meets a barrier, so that warps drift as far apart as CUDA allows.
inline void run_warp(unsigned first) {
  do {
    for (threadIdx.x = first; threadIdx.x < first + warp_size; ++threadIdx.x) {
      if (waits[threadIdx.x] == Waits::ended) continue;
      swapcontext(&scheduler, &threads[threadIdx.x]);
    }
    if (std::count(waits + first, waits + first + warp_size, waits[first]) != warp_size) {
      throw std::runtime_error("the threads of a warp wait at different places");
    }
  } while (waits[first] == Waits::warp);
}

inline void run_block() {
  static const std::unique_ptr<char[]> stacks(new char[size_t{most_threads} * stack_size]);
  for (size_t thread = 0; thread < blockDim.x; ++thread) {
    getcontext(&threads[thread]);
    threads[thread].uc_stack = {&stacks[thread * stack_size], 0, stack_size};
    threads[thread].uc_link = &scheduler;
    makecontext(&threads[thread], run_thread, 0);
    waits[thread] = Waits::nothing;
  }
  do {
    for (unsigned first = 0; first < blockDim.x; first += warp_size) run_warp(first);
  } while (std::count(waits, waits + blockDim.x, Waits::block) > 0);
}

}  // namespace fibers

inline void __syncthreads() { fibers::wait_for(fibers::Waits::block); }

template <class T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int distance) {
  // By distance, as a lane makes its next offer before the later lanes have read this one.
  static T offered[fibers::warp_size][fibers::most_threads];
  offered[distance][threadIdx.x] = value;
  fibers::wait_for(fibers::Waits::warp);
  return offered[distance][threadIdx.x ^ distance];
}
// NOLINTEND(bugprone-reserved-identifier)

template <class Kernel, class... Arguments>
void cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel kernel,
                        const Arguments&... arguments) {
  gridDim = config->gridDim;
  blockDim = config->blockDim;
  if (gridDim.x == 0 || blockDim.x % fibers::warp_size != 0 || blockDim.x > fibers::most_threads) {
    throw std::runtime_error("a launch has no blocks, or a block of a bad size");
  }
  fibers::kernel = [&] { kernel(arguments...); };
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) fibers::run_block();
}
