// While jit or grad runs a function, calls go to its Trace, and tensors may be tracers.
#pragma once

#include <atomic>

#include "runtime/invocation.hpp"
#include "runtime/thread_state.hpp"

namespace opdock {

struct Tracer {
  std::shared_ptr<const std::atomic<bool>> is_open;  // shared with its trace, which it identifies
  int value = 0;
  Tensor inner;  // what a grad's tracer wraps; a jit's has none
};

class Trace {
 public:
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  virtual ~Trace() { close(); }

  /// `outputs` are all null.
  virtual void invoke(const Invocation& invocation, std::span<Tensor> outputs) = 0;

  /// Whether calls are only noted down, by this trace or one around it, rather than run.
  virtual bool is_abstract() const { return true; }

 protected:
  Trace() = default;

  bool owns(const Tensor& tensor) const {
    return tensor.is_traced() && tensor.body()->tracer->is_open == is_open_;
  }

  /// Empty `strides` mean row-major.
  Tensor make_tracer(int value, const TensorType& type, Dims strides, bool weak) const;
  Tensor wrap(int value, Tensor inner) const;
  void close() { *is_open_ = false; }

 private:
  std::shared_ptr<std::atomic<bool>> is_open_ = std::make_shared<std::atomic<bool>>(true);
};

/// Makes `trace`, or none, the calling thread's while it lives.
class TraceSwitch {
 public:
  explicit TraceSwitch(Trace* trace) : before_(std::exchange(thread_state.trace, trace)) {}
  ~TraceSwitch() { thread_state.trace = before_; }
  TraceSwitch(const TraceSwitch&) = delete;
  TraceSwitch& operator=(const TraceSwitch&) = delete;

 private:
  Trace* before_;
};

/// Without the wrappers of any grad that has ended. Throws for a value of a jit that has ended.
const Tensor& settled(const Tensor& tensor);

/// Without the wrappers of every grad.
const Tensor& innermost(const Tensor& tensor);

/// The tensor with memory that `tensor` stands for. Throws while it is being traced.
const Tensor& concrete_value(const Tensor& tensor);

[[noreturn]] void refuse_dropping_gradient();

}  // namespace opdock
