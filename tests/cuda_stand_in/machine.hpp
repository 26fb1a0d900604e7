// The stand-in's state. Queued work runs as late as CUDA allows, except that memory is freed as
// early as it allows, so a missing order between streams shows. A broken rule ends the process.
#pragma once

#include <cuda.h>
#include <fmt/core.h>

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tests/cuda_stand_in/module.hpp"

namespace stand_in {

inline constexpr int device_count = 2;
inline constexpr size_t device_bytes = size_t{8} << 30;

using Work = std::function<void()>;

}  // namespace stand_in

struct CUmemPoolHandle_st {
  size_t used = 0, threshold = 0;
  std::multimap<size_t, char*> unused;

  size_t reserved() const;
};

struct CUstream_st {
  CUcontext context = nullptr;
  std::deque<stand_in::Work> queue;
  size_t finished = 0;
  CUgraph capture = nullptr;
  cuuint64_t capture_id = 0;

  void add(stand_in::Work work);
  size_t mark() const { return finished + queue.size(); }
  void run_until(size_t mark);
};

struct CUctx_st {
  CUstream_st legacy_stream{this};
  std::list<CUstream_st> other_streams;  // non-blocking ones
};

struct CUfunc_st {
  CUcontext context;
  const stand_in::Entry* entry;
};

struct CUgraphNode_st {
  stand_in::Work work;
};

struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;  // each after the one before
};

namespace stand_in {

[[noreturn]] void die(const std::string& broken_rule);

template <class... Args>
void require(bool holds, fmt::format_string<Args...> rule, Args&&... arguments) {
  if (!holds) die(fmt::vformat(rule, fmt::make_format_args(arguments...)));
}

struct Machine {
  std::mutex mutex;
  int starting_process = 0;
  CUctx_st contexts[device_count];
  std::list<CUmemPoolHandle_st> pools;
  std::map<std::string, long, std::less<>> calls;
  int captures = 0;  // under way
};

Machine& machine();
int setting(const char* variable, int usual);

inline thread_local std::vector<CUcontext> context_stack;
inline thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/// Every function after cuInit starts with one.
class Call {
 public:
  explicit Call(const char* name = __builtin_FUNCTION());

  CUcontext context() const;

  /// It must be of the current context.
  CUstream stream(CUstream handle) const;

  /// For a function that would spoil any stream's capture.
  void refuse_under_capture() const;

  /// Both of the above, for a stream that must not be captured.
  CUstream uncaptured_stream(CUstream handle) const;

 private:
  std::lock_guard<std::mutex> lock_;
  const char* name_;
};

/// Checks the launch now, and copies its parameter.
Work prepare_launch(const Call& call, const CUDA_KERNEL_NODE_PARAMS& launch);

/// Runs `work` with device memory open to the host; at other times, touching it is a crash.
void with_device_memory(const Work& work);

/// Whether the address is one of device memory. It must then lie in a live allocation.
bool check_device_access(const void* address, size_t bytes);

/// What a synchronisation does to the pools.
void release_above_thresholds();

}  // namespace stand_in
