#pragma once

#include <opdock/dtype.hpp>

#include <string>
#include <vector>

namespace opdock {

struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int16_t index = 0;

  bool operator==(const Device&) const = default;
};

/// "cpu", "cuda", "cuda:1" or "ascend:0". Says nothing of whether the device is there.
Device parse_device(std::string_view text);
std::string to_string(Device device);

/// What this machine has of one kind. Asking opens the vendor's libraries.
struct DeviceReport {
  std::vector<std::string> devices;  // a description of each, by index
  std::string problem;               // why there is none, or why they cannot run ops
};

DeviceReport probe_devices(DeviceKind kind);

/// Throws a device error with the cause when the device is absent.
void require_device(Device device);

/// A cudaStream_t or an aclrtStream. Null is the device's default stream.
using Stream = void*;

/// The stream on which the calling thread queues work for `device`.
Stream current_stream(Device device);

/// Makes `stream` the calling thread's current stream for `device` while it lives.
class StreamGuard {
 public:
  StreamGuard(Device device, Stream stream);
  ~StreamGuard();
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;

 private:
  friend Stream current_stream(Device device);
  Device device_;
  Stream stream_;
  const StreamGuard* outer_;
};

/// Waits for the work on the current stream, and throws its faults.
void synchronize(Device device);

/// Returns cached memory to the system, on every device in use.
void empty_caches();

/// Frees what opdock holds on Ascend cards and finalises ACL, unless a host framework is in charge
/// of it. Tensors there lose their memory, and later calls fail. A program calls this before `main`
/// returns, as ACL forbids it in a static destructor; the command and the Python package do.
void close_devices() noexcept;

struct MemoryStats {
  int64_t in_use = 0;  // bytes; CPU tensors small enough to live in their handle do not count
  int64_t peak = 0;    // of `in_use`, since the last reset
  int64_t cached = 0;
};

MemoryStats memory_stats(Device device = {});
void reset_peak_memory(Device device = {});

/// The CPU threads that one call may use; at first OPDOCK_NUM_THREADS, or else every core. Results
/// never depend on it.
int thread_count();
void set_thread_count(int count);

}  // namespace opdock
