// The C API for tensors and devices.
#include <algorithm>

#include "runtime/backend.hpp"
#include "runtime/c_api_handles.hpp"
#include "runtime/dlpack_abi.hpp"

using namespace opdock;
using namespace opdock::c_api;

namespace {

struct PushedStream {
  StreamGuard guard;
  PushedStream* outer;
};

thread_local PushedStream* innermost_stream = nullptr;

TensorType type_in(const OpdockTensor* type) {
  const Dims shape = dlpack::shape_of(*required(type, "type"));
  return {dlpack::to_dtype(type->dtype), Shape(shape.begin(), shape.end()),
          dlpack::to_device(type->device)};
}

/// `make` runs first, so what it takes over is released even when `result` is null.
template <class Make>
OpdockStatus give(OpdockTensorHandle* result, const Make& make) {
  return to_status([&] {
    Tensor tensor = make();
    required(result, "tensor");
    *result = to_handle(std::move(tensor));
  });
}

}  // namespace

OpdockStatus opdock_tensor_empty(const OpdockTensor* type, OpdockTensorHandle* tensor) {
  return give(tensor, [&] {
    const auto [dtype, shape, device] = type_in(type);
    return Tensor::empty(shape, dtype, device);
  });
}

OpdockStatus opdock_tensor_from_host(const OpdockTensor* type, OpdockTensorHandle* tensor) {
  return give(tensor, [&] {
    const auto [dtype, shape, device] = type_in(type);
    if (std::ranges::count(shape, 0) == 0) required(type->data, "type->data");
    return Tensor::from_host(type->data, shape, dtype, device);
  });
}

OpdockStatus opdock_tensor_placeholder(const OpdockTensor* type, OpdockTensorHandle* tensor) {
  return give(tensor, [&] { return placeholder(type_in(type)); });
}

OpdockStatus opdock_tensor_borrow(const OpdockTensor* view, int read_only,
                                  void (*release)(void* context), void* context,
                                  OpdockTensorHandle* tensor) {
  return give(tensor, [&] {
    if (!view && release) release(context);
    return dlpack::borrow(*required(view, "view"), {context, release}, read_only != 0);
  });
}

OpdockStatus opdock_scalar_int(int64_t value, OpdockTensorHandle* tensor) {
  return give(tensor, [&] { return Tensor::scalar(value); });
}

OpdockStatus opdock_scalar_float(double value, OpdockTensorHandle* tensor) {
  return give(tensor, [&] { return Tensor::scalar(value); });
}

OpdockStatus opdock_tensor_view(OpdockTensorHandle tensor, OpdockTensor* view) {
  return to_status([&] {
    const Tensor held = tensor_of(tensor);
    *required(view, "view") = {.data = held.is_traced() ? nullptr : held.data(),
                               .device = to_abi(held.device()),
                               .rank = held.rank(),
                               .dtype = to_abi(held.dtype()),
                               .shape = held.shape().data(),
                               .strides = held.strides().data()};
  });
}

OpdockStatus opdock_tensor_copy_to_host(OpdockTensorHandle tensor, void* destination,
                                        int64_t bytes) {
  return to_status([&] {
    const Tensor held = tensor_of(tensor).peek();
    if (const int64_t needed = held.size() * size_of(held.dtype()); bytes != needed) {
      fail(ErrorKind::value, "the destination has {} bytes, expected {}", bytes, needed);
    }
    if (bytes > 0) held.copy_to_host(required(destination, "destination"));
  });
}

OpdockStatus opdock_tensor_to_device(OpdockTensorHandle tensor, OpdockDevice device,
                                     OpdockTensorHandle* moved) {
  return give(moved, [&] { return tensor_of(tensor).to(dlpack::to_device(device)); });
}

OpdockTensorHandle opdock_tensor_retain(OpdockTensorHandle tensor) {
  if (auto* body = reinterpret_cast<detail::TensorBody*>(tensor)) {
    body->references.fetch_add(1, std::memory_order_relaxed);
  }
  return tensor;
}

void opdock_tensor_release(OpdockTensorHandle tensor) {
  if (auto* body = reinterpret_cast<detail::TensorBody*>(tensor)) detail::release(body);
}

OpdockStatus opdock_tensor_from_dlpack(DLManagedTensorVersioned* managed,
                                       OpdockTensorHandle* tensor) {
  return give(tensor, [&] { return from_dlpack(managed); });
}

OpdockStatus opdock_tensor_to_dlpack(OpdockTensorHandle tensor, void* consumer_stream,
                                     DLManagedTensorVersioned** managed) {
  return to_status([&] {
    required(managed, "managed");
    *managed = to_dlpack(tensor_of(tensor), consumer_stream);
  });
}

OpdockStatus opdock_push_stream(OpdockDevice device, void* stream) {
  return to_status([&] {
    innermost_stream = new PushedStream{{dlpack::to_device(device), stream}, innermost_stream};
  });
}

OpdockStatus opdock_pop_stream() {
  return to_status([] {
    if (!innermost_stream) fail(ErrorKind::value, "this thread has pushed no stream to pop");
    delete std::exchange(innermost_stream, innermost_stream->outer);
  });
}

OpdockStatus opdock_current_stream(OpdockDevice device, void** stream) {
  return to_status(
      [&] { *required(stream, "stream") = current_stream(dlpack::to_device(device)); });
}

OpdockStatus opdock_synchronize(OpdockDevice device) {
  return to_status([&] { synchronize(dlpack::to_device(device)); });
}

OpdockStatus opdock_thread_count(int32_t* count) {
  return to_status([&] { *required(count, "count") = thread_count(); });
}

OpdockStatus opdock_set_thread_count(int32_t count) {
  return to_status([&] { set_thread_count(count); });
}

OpdockStatus opdock_empty_caches() { return to_status(empty_caches); }

void opdock_close_devices() { close_devices(); }
