// Runs one kernel call several times on copies of its operands, each between margins of known
// bytes, and varies what a correct kernel cannot depend on.
#pragma once

#include <functional>
#include <mutex>

#include "cli/check/case.hpp"

namespace opdock::cli {

using Bytes = std::vector<uint8_t>;

struct Operand {
  std::string name;
  DType dtype = DType::float32;
  Shape shape;  // -1 where the kernel decides
  bool is_read = false;
  bool is_written = false;
  Bytes content;  // before the call
};

/// The order in which the chunks of a parallel loop, or the elements of a span, run.
enum class Order : uint8_t { ascending, descending, threaded };

struct Conditions {
  uint8_t output_fill, input_margin_fill, workspace_fill;
  Order order = Order::ascending;
  bool misaligns = false;  // operands are aligned to their element's size and no more
};

class GuardedMemory;

/// The memory of one run.
class Trial {
 public:
  Trial(std::span<const Operand> operands, Device device, const Conditions& conditions);
  ~Trial();

  Order order() const { return conditions_.order; }

  /// Null for an output that is still to be allocated.
  void* data(size_t operand) const;
  const Shape& shape(size_t operand) const { return results_[operand].shape; }

  void allocate(size_t operand, Dims shape);
  void* workspace(int64_t bytes);  // from any thread

  /// Waits for the device, reads the operands back, and looks for writes where none belong.
  Verdict finish();

  /// The operands after the run.
  std::vector<Operand>& results() { return results_; }

 private:
  std::span<const Operand> operands_;
  Device device_;
  Stream stream_;
  Conditions conditions_;
  std::vector<Operand> results_;
  std::vector<std::unique_ptr<GuardedMemory>> memory_, workspaces_;
  std::mutex workspace_mutex_;
};

struct Examined {
  std::vector<Operand> results;  // of the first run
  Verdict verdict;
};

/// `run` calls the kernel on the trial's memory, or throws. Only a kernel that `is_pure` must give
/// the same bits each time.
Examined examine(std::span<const Operand> operands, Device device, bool is_pure,
                 const std::function<void(Trial&)>& run);

}  // namespace opdock::cli
