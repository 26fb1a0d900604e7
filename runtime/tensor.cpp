// Making tensors, and looking at them.
#include <opdock/tensor.hpp>

#include <cstring>

#include "runtime/autograd/tape.hpp"
#include "runtime/backend.hpp"
#include "runtime/graph/trace.hpp"
#include "runtime/layout.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

template <class T>
Tensor make_scalar(T value) {
  TensorBody* body = new_body({.dtype = dtype_of<T>(), .weak = true}, 1);
  body->data = body->dims();
  std::memcpy(body->data, &value, sizeof value);
  return Tensor(body);
}

void check_strides(Dims shape, Dims strides) {
  if (strides.size() != shape.size()) {
    fail(ErrorKind::value, "a tensor of shape {} has {} strides, expected {}", format_shape(shape),
         strides.size(), shape.size());
  }
}

}  // namespace

Tensor Tensor::empty(Dims shape, DType dtype, Device device) {
  checked_element_count(shape, dtype);
  return Tensor(allocate_tensor({{dtype, to_shape(shape), device}, row_major_strides(shape)}));
}

Tensor Tensor::from_host(const void* data, Dims shape, DType dtype, Device device) {
  Tensor tensor = empty(shape, dtype, device);
  if (tensor.size() > 0) {
    backend_of(device).upload(tensor.data(), data, tensor.size() * size_of(dtype),
                              current_stream(device));
  }
  return tensor;
}

Tensor Tensor::borrow(void* data, Dims shape, Dims strides, DType dtype, Device device, Owner owner,
                      bool read_only) {
  try {
    const int64_t count = checked_element_count(shape, dtype);
    if (!strides.empty()) check_strides(shape, strides);
    if (count > 0 && (!data || (reinterpret_cast<uintptr_t>(data) & (size_of(dtype) - 1)))) {
      fail(ErrorKind::value, "the data of a {} tensor is {}", name_of(dtype),
           data ? "not aligned to the size of an element" : "a null pointer");
    }
    TensorBody* body = new_body(header_of(dtype, shape.size(), device), shape, strides);
    body->data = data;
    body->storage.owner = owner;
    body->storage.foreign.store(true, std::memory_order_relaxed);
    body->storage.read_only = read_only;
    return Tensor(body);
  } catch (...) {
    if (owner.release) owner.release(owner.context);
    throw;
  }
}

Tensor Tensor::scalar(bool value) { return make_scalar(value); }
Tensor Tensor::scalar(int64_t value) { return make_scalar(value); }
Tensor Tensor::scalar(double value) { return make_scalar(value); }

Tensor placeholder(const TensorType& type) {
  if (!is_dynamic(type.shape)) checked_element_count(type.shape, type.dtype);
  TensorHeader header = header_of(type.dtype, type.shape.size(), type.device);
  header.shape_only = true;
  return Tensor(new_body(header, type.shape, {}));
}

bool Tensor::is_contiguous() const { return is_row_major(shape(), strides()); }

void Tensor::check_element_count(size_t count, Dims shape) {
  if (int64_t(count) != checked_element_count(shape, DType::uint8)) {
    fail(ErrorKind::value, "{} values do not fill the shape {}", count, format_shape(shape));
  }
}

void* Tensor::traced_data() const { return concrete_value(*this).body()->data; }

Tensor Tensor::peek() const {
  const Tensor& value = concrete_value(innermost(*this));
  // A grad knows its parameters by their handles.
  return active_tape() && !value.is_scalar() ? value.view(value.shape(), value.strides()) : value;
}

Tensor Tensor::share() const {
  Tensor value = concrete_value(*this);
  if (const Tape* tape = active_tape(); tape && tape->is_watched(value)) refuse_dropping_gradient();
  if (storage_of(value).saved_by > 0) {
    const TraceSwitch untraced(nullptr);
    value = value.clone();
  }
  storage_of(value).foreign.store(true, std::memory_order_relaxed);
  return value;
}

Tensor Tensor::view(Dims shape, Dims strides, int64_t offset) const {
  const Tensor& base = concrete_value(*this);
  checked_element_count(shape, dtype());
  check_strides(shape, strides);
  if (!lies_within(extent_of(shape, strides), offset, extent_of(base.shape(), base.strides()))) {
    fail(ErrorKind::value, "a view of shape {} at offset {} reaches outside its tensor of shape {}",
         format_shape(shape), offset, format_shape(base.shape()));
  }
  TensorBody* body = new_body(header_of(dtype(), shape.size(), device()), shape, strides);
  body->data = static_cast<char*>(base.data()) + (body->size == 0 ? 0 : offset * size_of(dtype()));
  share_storage(body, base.body());
  return Tensor(body);
}

}  // namespace opdock
