#include "tests/cuda_stand_in/machine.hpp"

#include <unistd.h>

#include <cstdlib>

void CUstream_st::add(stand_in::Work work) {
  if (capture) {
    capture->nodes.push_back({std::move(work)});
  } else {
    queue.push_back(std::move(work));
  }
}

void CUstream_st::run_until(size_t mark) {
  while (finished < mark) {
    queue.front()();
    queue.pop_front();
    ++finished;
  }
}

namespace stand_in {

void die(const std::string& broken_rule) {
  fmt::print(stderr, "CUDA stand-in: {}\n", broken_rule);
  std::abort();
}

Machine& machine() {
  static Machine& machine = *new Machine;
  return machine;
}

int setting(const char* variable, int usual) {
  const char* value = std::getenv(variable);
  return value ? std::stoi(value) : usual;
}

Call::Call(const char* name) : lock_(machine().mutex), name_(name) {
  require(machine().starting_process != 0, "{} before cuInit", name);
  require(machine().starting_process == getpid(), "{} in a forked child", name);
  ++machine().calls[name];
}

CUcontext Call::context() const {
  require(!context_stack.empty(), "{} with no current context", name_);
  return context_stack.back();
}

CUstream Call::stream(CUstream handle) const {
  if (!handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    return &context()->legacy_stream;
  }
  require(handle->context == context(), "{} on a stream of another context", name_);
  return handle;
}

void Call::refuse_under_capture() const {
  require(machine().captures == 0 || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED,
          "{} during a capture, outside the relaxed mode", name_);
}

CUstream Call::uncaptured_stream(CUstream handle) const {
  require(!stream(handle)->capture, "{} on a stream that is being captured", name_);
  refuse_under_capture();
  return stream(handle);
}

}  // namespace stand_in

extern "C" long stand_in_calls(const char* function) {
  const std::lock_guard lock(stand_in::machine().mutex);
  return stand_in::machine().calls[function];
}
