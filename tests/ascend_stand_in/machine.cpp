// Initialisation, errors, injected faults and the report of what is left over.
#include "machine.hpp"

#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

namespace stand_in {
namespace {

thread_local std::string unread_error;

std::vector<std::pair<std::string, int64_t>> live_counts() {
  const Machine& state = machine();
  int64_t queued = 0;
  for (const auto& context : state.contexts) {
    for (const auto& stream : streams_of(context.first)) queued += int64_t(stream->queue.size());
  }
  int64_t references = 0;
  int64_t default_contexts = 0;
  for (const Machine::Device& device : state.devices) {
    references += device.references;
    default_contexts += device.default_context != nullptr;
  }
  return {{"allocations", state.allocations.size()},
          {"streams", state.streams.size()},
          {"events", state.events.size()},
          {"contexts", int64_t(state.contexts.size()) - default_contexts},
          {"descriptors", state.descriptors.size()},
          {"executors", state.executors.size()},
          {"queued", queued},
          {"device references", references}};
}

/// With ASCEND_STAND_IN_STRICT_EXIT set, a process that broke a rule or never finalised fails, even
/// if it ignored the status.
struct ExitCheck {
  pid_t process = getpid();

  ~ExitCheck() {
    if (!std::getenv("ASCEND_STAND_IN_STRICT_EXIT") || getpid() != process) return;
    const bool running = machine().phase == Machine::Phase::running;
    if (!running && machine().violations == 0) return;
    std::fprintf(stderr, "ascend stand-in: %s\n",
                 running ? "the process never called aclFinalize" : "the process broke a rule");
    std::fflush(nullptr);
    _exit(70);
  }
} const exit_check;

}  // namespace

void fail(Status code, const char* format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  throw Failure{code, text};
}

Machine& machine() {
  static auto* const state = new Machine;
  return *state;
}

void* new_handle() {
  static uintptr_t next = uintptr_t{0x00b5} << 48;  // outside any address space
  return reinterpret_cast<void*>(next += 16);       // NOLINT(performance-no-int-to-ptr)
}

Status guarded_in_any_phase(const char* function, const std::function<void()>& body) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  try {
    body();
    return success;
  } catch (const Failure& failure) {
    const std::string line = std::string(function) + ": " + failure.text + "\n";
    unread_error += line;
    if (failure.code == violation) {
      ++machine().violations;
      std::fprintf(stderr, "ascend stand-in: %s", line.c_str());
    }
    return failure.code;
  }
}

Status guarded(const char* function, const std::function<void()>& body) {
  return guarded_in_any_phase(function, [&] {
    if (machine().phase == Machine::Phase::fresh) fail(violation, "called before aclInit");
    if (machine().phase == Machine::Phase::finalized) fail(violation, "called after aclFinalize");
    body();
  });
}

bool take_injected(const char* step) {
  int& count = machine().injected[step];
  return count > 0 && count--;
}

void note_operator_library(bool is_split) {
  guarded_in_any_phase("dlopen", [&] {
    static bool loaded[2] = {};
    loaded[is_split] = true;
    if (loaded[!is_split]) fail(violation, "libopapi.so is mixed with libopapi_math.so");
  });
}

static void clear_machine() {
  // Streams hold each other, and their queued work holds memory that points back at them.
  for (auto& [handle, stream] : machine().streams) *stream = {};
  for (auto& [handle, context] : machine().contexts) *context.default_stream = {};
  machine() = {};
}

void finalize() {
  if (machine().phase == Machine::Phase::fresh) fail(violation, "called before aclInit");
  if (machine().phase == Machine::Phase::finalized) fail(repeated_finalize, "already finalised");
  std::string left_over;
  for (const auto& [what, count] : live_counts()) {
    if (count != 0) left_over += " " + what + "=" + std::to_string(count);
  }
  const int64_t violations = machine().violations;
  clear_machine();
  machine().phase = Machine::Phase::finalized;
  machine().violations = violations;
  if (!left_over.empty()) fail(violation, "left over:%s", left_over.c_str());
}

Status aclInit(const char*) {
  return guarded_in_any_phase(__func__, [] {
    Machine& state = machine();
    if (take_injected("init")) fail(invalid_parameter, "injected fault");
    if (state.phase == Machine::Phase::finalized && major_version < 9) {
      fail(repeated_init, "this version initialises once per process");
    }
    ++state.init_count;
    if (state.phase == Machine::Phase::running) fail(repeated_init, "already initialised");
    const char* chip = std::getenv("ASCEND_STAND_IN_CHIP");
    state.chip = chip ? chip : "Ascend910B3";
    state.phase = Machine::Phase::running;
  });
}

Status aclFinalize() { return guarded_in_any_phase(__func__, finalize); }

const char* aclGetRecentErrMsg() {
  thread_local std::string last_read;
  last_read = std::exchange(unread_error, {});
  return last_read.empty() ? nullptr : last_read.c_str();
}

const char* aclrtGetSocName() {
  return guarded(__func__, [] {}) == success ? machine().chip.c_str() : nullptr;
}

void aclStandInInject(const char* step, int32_t count) {
  guarded_in_any_phase(__func__, [&] { machine().injected[step] = count; });
}

int64_t aclStandInCount(const char* what) {
  int64_t found = -1;
  guarded_in_any_phase(__func__, [&] {
    auto counts = live_counts();
    counts.emplace_back("violations", machine().violations);
    for (const auto& [name, count] : counts) {
      if (name == what) found = count;
    }
  });
  return found;
}

void aclStandInReset() {
  guarded_in_any_phase(__func__, clear_machine);
  unread_error.clear();
}

}  // namespace stand_in
