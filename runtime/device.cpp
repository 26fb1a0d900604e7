#include <opdock/device.hpp>

#include <pthread.h>

#include <atomic>
#include <charconv>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/thread_state.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

constexpr int max_devices = 64;

// Never destroyed: tensors may outlive static objects.
constinit std::atomic<Backend*> backends[device_kinds.size()][max_devices];

// Opening a device takes other locks and much time, so `fork` does not wait for it: the child
// starts with a new mutex.
constinit std::mutex opening;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { new (&opening) std::mutex; });

const BackendFactory& factory_of(DeviceKind kind) {
  return *std::array{&cpu_factory, &cuda_factory, &ascend_factory}[size_t(kind)];
}

}  // namespace

Device parse_device(std::string_view text) {
  const size_t colon = text.find(':');
  const auto kind = find_device_kind(text.substr(0, colon));
  int16_t index = 0;
  bool valid = kind.has_value();
  if (valid && colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), index);
    valid = error == std::errc() && end == text.end() && index >= 0 &&
            (kind != DeviceKind::cpu || index == 0);
  }
  if (!valid) {
    fail(ErrorKind::value, "unknown device '{}', expected cpu, cuda[:N] or ascend[:N]", text);
  }
  return {*kind, index};
}

std::string to_string(Device device) {
  if (device == Device{}) return "cpu";
  return fmt::format("{}:{}", name_of(device.kind), device.index);
}

OpdockDevice to_abi(Device device) {
  constexpr std::array types{OPDOCK_DEVICE_CPU, OPDOCK_DEVICE_CUDA, OPDOCK_DEVICE_ASCEND};
  return {types[size_t(device.kind)], device.index};
}

Backend& backend_of(Device device) {
  if (device.index < 0 || device.index >= max_devices) {
    fail(ErrorKind::device, "there is no device {}", to_string(device));
  }
  std::atomic<Backend*>& slot = backends[size_t(device.kind)][device.index];
  if (Backend* backend = slot.load(std::memory_order_acquire)) return *backend;
  const std::lock_guard lock(opening);
  if (!slot) slot = factory_of(device.kind).open(device.index).release();
  return *slot;
}

DeviceReport probe_devices(DeviceKind kind) { return factory_of(kind).probe(); }

void require_device(Device device) { backend_of(device); }

Stream current_stream(Device device) {
  for (const StreamGuard* guard = thread_state.streams; guard; guard = guard->outer_) {
    if (guard->device_ == device) return guard->stream_;
  }
  return nullptr;
}

StreamGuard::StreamGuard(Device device, Stream stream)
    : device_(device), stream_(stream), outer_(thread_state.streams) {
  thread_state.streams = this;
}

StreamGuard::~StreamGuard() { thread_state.streams = outer_; }

void synchronize(Device device) { backend_of(device).synchronize(current_stream(device)); }

void empty_caches() {
  for (auto& of_one_kind : backends) {
    for (Backend* backend : of_one_kind) {
      if (backend) backend->empty_cache();
    }
  }
}

void close_devices() noexcept {
  for (const DeviceKind kind : device_kinds) {
    if (factory_of(kind).close) factory_of(kind).close();
  }
}

MemoryStats memory_stats(Device device) { return backend_of(device).memory_stats(); }

void reset_peak_memory(Device device) { backend_of(device).reset_peak_memory(); }

}  // namespace opdock
