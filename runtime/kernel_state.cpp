#include "runtime/kernel_state.hpp"

#include <algorithm>

#include "registry/host.hpp"
#include "runtime/backend.hpp"
#include "runtime/fork_safe_mutex.hpp"

namespace opdock {
namespace {

constexpr ptrdiff_t max_idle_states = 256;  // per stream

struct IdleStates {
  ForkSafeMutex mutex;
  std::vector<KernelState::Entry> entries;  // the most recently used last
};

// Never destroyed: at exit the devices may be gone before the states that use them.
IdleStates& idle = *new IdleStates;

void destroy(const KernelState::Entry& entry) noexcept {
  if (!entry.destroy) return;
  try {
    Backend& backend = backend_of(entry.device);
    backend.synchronize(entry.stream);
    backend.with_device_current([&] { entry.destroy(entry.state); });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Work that may still use the state could not be waited for, so the state has to stay.
  }
}

}  // namespace

KernelState::KernelState(const OpdockKernel& kernel, const KernelSchema& schema,
                         const Attrs::Bound& attrs, Device device, const OpdockCall& call) {
  SignatureWriter key;
  key.words.reserve(16);
  key(reinterpret_cast<uintptr_t>(kernel.create_state));
  key(reinterpret_cast<uintptr_t>(call.stream));
  key(uint64_t(device.kind) << 16 | uint16_t(device.index));
  if (schema.state) {
    for (const int attr : schema.state->attrs) {
      feed_attr(key, attrs.records[attr], attrs.op->schema->attrs[attr].type);
    }
  }
  {
    const std::lock_guard lock(idle.mutex);
    const auto found = std::find_if(idle.entries.rbegin(), idle.entries.rend(),
                                    [&](const Entry& entry) { return entry.key == key.words; });
    if (found != idle.entries.rend()) {
      entry_ = std::move(*found);
      idle.entries.erase(std::next(found).base());
      return;
    }
  }
  entry_ = {std::move(key.words), nullptr, kernel.destroy_state, device, call.stream};
  if (const OpdockStatus status = kernel.create_state(&call, &entry_.state)) {
    throw_plugin_error(status, attrs.op->schema->name);
  }
}

KernelState::~KernelState() {
  Entry evicted;
  {
    const std::lock_guard lock(idle.mutex);
    // Destroying a state waits for its stream, and the host may have destroyed any but this one.
    const auto is_of_this_stream = [&](const Entry& entry) {
      return entry.device == entry_.device && entry.stream == entry_.stream;
    };
    if (std::ranges::count_if(idle.entries, is_of_this_stream) >= max_idle_states) {
      const auto oldest = std::ranges::find_if(idle.entries, is_of_this_stream);
      evicted = std::move(*oldest);
      idle.entries.erase(oldest);
    }
    idle.entries.push_back(std::move(entry_));
  }
  destroy(evicted);
}

}  // namespace opdock
