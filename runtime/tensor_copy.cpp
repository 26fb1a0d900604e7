// Copying tensors: to another layout, dtype or device.
#include "runtime/autograd/tape.hpp"
#include "runtime/backend.hpp"
#include "runtime/builtins.hpp"
#include "runtime/layout.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

Tensor transfer(const Tensor& source, Device device) {
  const TraceSwitch untraced(nullptr);
  if (source.device() == Device{}) {
    return Tensor::from_host(source.contiguous().data(), source.shape(), source.dtype(), device);
  }
  Tensor host = Tensor::empty(source.shape(), source.dtype());
  source.copy_to_host(host.data());
  return host.to(device);
}

}  // namespace

Tensor Tensor::full(Dims shape, const Tensor& value, DType dtype, Device device) {
  if (!value.is_scalar()) fail(ErrorKind::type, "full: the value is a tensor, expected a scalar");
  if (value.is_traced()) return filled(value, {dtype, to_shape(shape), device}).clone();
  const TraceSwitch untraced(nullptr);
  Tensor tensor = empty(shape, dtype, device);
  write(tensor, value);
  return tensor;
}

Tensor Tensor::to(Device device) const {
  if (device == this->device() || is_scalar()) return *this;
  if (Tape* tape = active_tape()) {
    return tape->apply({this, 1}, [&](std::span<const Tensor> inputs) {
      const auto move_back = [home = this->device()](auto /*saved*/, auto cotangents) {
        return Tensors{cotangents[0].to(home)};
      };
      return Tape::Recording{{inputs[0].to(device)}, {}, move_back};
    })[0];
  }
  if (thread_state.trace && is_traced()) {
    fail(ErrorKind::runtime,
         "a tensor cannot move from {} to {} inside jit; move it before or after the call",
         to_string(this->device()), to_string(device));
  }
  return transfer(concrete_value(*this), device);
}

Tensor Tensor::to(DType dtype) const {
  if (is_scalar()) return filled(*this, {dtype, {}, Device{}});
  return cast(*this, dtype);
}

Tensor Tensor::contiguous() const {
  if (is_contiguous()) return *this;
  // A concrete tensor's caller is about to use its memory, so the copy cannot wait for a graph.
  const TraceSwitch scope(is_traced() ? thread_state.trace : nullptr);
  return clone();
}

Tensor Tensor::clone() const {
  if (is_scalar()) return *this;
  if (thread_state.trace) return copy_of(*this);
  Tensor copy = empty(shape(), dtype(), device());
  write(copy, *this);
  return copy;
}

void Tensor::copy_from(const Tensor& source) const {
  if (!source.is_scalar()) {
    if (source.dtype() != dtype()) {
      fail(ErrorKind::type, "copy_from: the source has dtype {}, expected {}",
           name_of(source.dtype()), name_of(dtype()));
    }
    if (!same_dims(source.shape(), shape())) {
      fail(ErrorKind::value, "copy_from: the source has shape {}, expected {}",
           format_shape(source.shape()), format_shape(shape()));
    }
  }
  write(*this, source.to(device()));
}

void Tensor::read_as(DType dtype, void* destination) const {
  const TraceSwitch untraced(nullptr);
  peek().to(Device{}).to(dtype).copy_to_host(destination);
}

void Tensor::copy_to_host(void* destination) const {
  const Tensor dense = concrete_value(*this).contiguous();
  if (size() == 0) return;
  backend_of(device()).download(destination, dense.data(), size() * size_of(dtype()),
                                current_stream(device()));
}

}  // namespace opdock
