// One GPU: what it is, its primary context, and its streams' order and capture state.
#pragma once

#include <opdock/device.hpp>

#include "runtime/cuda/driver.hpp"

namespace opdock::cuda {

/// Reading it makes no context, and so takes none of the card's memory.
struct CardInfo {
  explicit CardInfo(int index);

  std::string description() const;

  Device device;
  CUdevice handle = 0;
  std::string name;
  int architecture = 0;  // 90 is compute capability 9.0
  int64_t memory_bytes = 0;
  bool has_memory_pools = false;
};

struct Capture {
  /// Work on the stream goes into a CUDA graph of the host's, or, on the legacy stream, would
  /// break one.
  bool is_active = false;
  uint64_t id = 0;  // unique in the process
};

/// It holds the primary context, which torch, JAX and every plugin's CUDA runtime use too.
class Card {
 public:
  explicit Card(int index);

  // These need a CurrentContext.
  Capture capture_of(Stream stream) const;
  void order_streams(Stream producer, Stream waiter) const;

  const Driver& driver;
  const CardInfo info;
  CUcontext context = nullptr;
};

/// Makes the card's context current while it lives. Throws in a forked child.
class CurrentContext {
 public:
  explicit CurrentContext(const Card& card);
  ~CurrentContext();
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  const Driver& driver_;
  bool pushed_ = false;
};

/// While any stream is being captured, CUDA refuses calls that a replay would miss, and spoils that
/// capture. This allows them, for calls on which no replay depends.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) {
    driver_.exchange_capture_mode(&mode_);
  }
  ~RelaxedCapture() { driver_.exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Runs `work` with the card current, for those who cannot throw. It gives up in a forked child,
/// once the driver has shut down, and on a failed card, which the next call reports.
template <class Work>
void try_on(const Card& card, Work work) noexcept {
  try {
    const CurrentContext current(card);
    const RelaxedCapture relaxed(card.driver);
    work();
  } catch (const std::exception&) {
    return;
  }
}

inline CUstream to_handle(Stream stream) { return static_cast<CUstream>(stream); }

/// The legacy default stream has two names.
inline bool is_same_stream(Stream a, Stream b) {
  return (a ? a : CU_STREAM_LEGACY) == (b ? b : CU_STREAM_LEGACY);
}

}  // namespace opdock::cuda
