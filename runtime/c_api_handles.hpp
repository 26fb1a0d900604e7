// What the C API's handles stand for. A tensor handle is the one pointer that a Tensor holds, so an
// array of handles is an array of tensors, and a call copies nothing.
#pragma once

#include <opdock/c_api.h>
#include <opdock/call.hpp>

#include "registry/host.hpp"
#include "schema/fail.hpp"

struct OpdockAttrsObject {
  const opdock::Op* op = nullptr;
  std::vector<opdock::NamedAttr> given;  // the names point into the schema
  std::optional<opdock::Attrs> bound;    // once no attribute is missing
};

namespace opdock::c_api {

static_assert(sizeof(Tensor) == sizeof(OpdockTensorHandle) && std::is_standard_layout_v<Tensor>);

template <class T>
T* required(T* pointer, const char* name) {
  if (!pointer) [[unlikely]] {
    fail(ErrorKind::value, "the argument `{}` is null", name);
  }
  return pointer;
}

template <class T>
std::span<T> array_of(T* items, int64_t count, const char* name) {
  if (count < 0) [[unlikely]] {
    fail(ErrorKind::value, "the count of `{}` is {}, expected 0 or more", name, count);
  }
  return {count > 0 ? required(items, name) : items, size_t(count)};
}

inline std::span<const Tensor> tensors_of(const OpdockTensorHandle* handles, int64_t count,
                                          const char* name) {
  return array_of(reinterpret_cast<const Tensor*>(handles), count, name);
}

inline Tensor share_handle(OpdockTensorHandle handle) {
  return Tensor(reinterpret_cast<detail::TensorBody*>(opdock_tensor_retain(handle)));
}

inline Tensor tensor_of(OpdockTensorHandle handle) {
  return share_handle(required(handle, "tensor"));
}

/// Hands the tensor's reference to the caller.
inline OpdockTensorHandle to_handle(Tensor tensor) {
  auto* handle = reinterpret_cast<OpdockTensorHandle>(tensor.body());
  std::construct_at(&tensor);
  return handle;
}

inline const Op& op_of(OpdockOpHandle handle) {
  return *reinterpret_cast<const Op*>(required(handle, "op"));
}

}  // namespace opdock::c_api
