#include "runtime/graph/trace.hpp"

#include <opdock/jit.hpp>

#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

Tensor with_tracer(TensorBody* body, Tracer tracer) {
  Tensor tensor(body);
  body->tracer = new Tracer(std::move(tracer));
  body->header.traced = true;
  return tensor;
}

}  // namespace

Tensor Trace::make_tracer(int value, const TensorType& type, Dims strides, bool weak) const {
  TensorHeader header = header_of(type.dtype, type.shape.size(), type.device);
  header.weak = weak;
  return with_tracer(new_body(header, type.shape, strides), {is_open_, value});
}

Tensor Trace::wrap(int value, Tensor inner) const {
  TensorBody* body = new_body(inner.body()->header, inner.shape(), inner.strides());
  return with_tracer(body, {is_open_, value, std::move(inner)});
}

const Tensor& settled(const Tensor& tensor) {
  if (!tensor.is_traced() || *tensor.body()->tracer->is_open) return tensor;
  const Tensor& inner = tensor.body()->tracer->inner;
  if (!inner) {
    fail(ErrorKind::runtime,
         "a traced value has escaped from the jit call that made it, and has no data; return it "
         "from the jitted function instead of storing it");
  }
  return settled(inner);
}

const Tensor& innermost(const Tensor& tensor) {
  const bool is_wrapper = tensor.is_traced() && tensor.body()->tracer->inner;
  return is_wrapper ? innermost(tensor.body()->tracer->inner) : tensor;
}

const Tensor& concrete_value(const Tensor& tensor) {
  const Tensor& value = settled(tensor);
  if (!value.is_traced()) return value;
  if (settled(innermost(value)).is_traced()) {
    fail(ErrorKind::runtime,
         "a value traced by jit has no data yet, so it cannot steer a branch or be read; choose "
         "with Select, pass the condition as an int or bool argument, or return the value from the "
         "jitted function");
  }
  refuse_dropping_gradient();
}

void refuse_dropping_gradient() {
  fail(ErrorKind::runtime,
       "using the memory of a tensor that is being differentiated, or using it on another thread, "
       "would drop its gradient; keep to opdock's ops, or call stop_gradient first");
}

bool is_tracing() { return thread_state.trace != nullptr; }

}  // namespace opdock
