// Tensors and scalars as aclnn operators take them.
#pragma once

#include <cstring>
#include <type_traits>

#include "../abi/tensor.h"
#include "../half.hpp"
#include "../span.hpp"
#include "acl.hpp"

namespace opdock::ascend {

constexpr DataType data_type_of(OpdockDType dtype) {
  switch (dtype.code) {
    case OPDOCK_CODE_BOOL: return DataType::bool_;
    case OPDOCK_CODE_UINT: return DataType::uint8;
    case OPDOCK_CODE_BFLOAT: return DataType::bfloat16;
    case OPDOCK_CODE_FLOAT:
      if (dtype.bits == 16) return DataType::float16;
      return dtype.bits == 32 ? DataType::float32 : DataType::float64;
    default:
      if (dtype.bits <= 16) return dtype.bits == 8 ? DataType::int8 : DataType::int16;
      return dtype.bits == 32 ? DataType::int32 : DataType::int64;
  }
}

template <class T>
constexpr DataType data_type_of() {
  if constexpr (std::is_same_v<T, half>) {
    return DataType::float16;
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return DataType::bfloat16;
  } else if constexpr (std::is_same_v<T, bool>) {
    return DataType::bool_;
  } else {
    static_assert(sizeof(T) <= 8 && (std::is_signed_v<T> || std::is_same_v<T, std::uint8_t>),
                  "opdock has no dtype for this type");
    return data_type_of({std::is_floating_point_v<T> ? OPDOCK_CODE_FLOAT
                         : std::is_signed_v<T>       ? OPDOCK_CODE_INT
                                                     : OPDOCK_CODE_UINT,
                         sizeof(T) * 8, 1});
  }
}

constexpr std::int64_t size_of(DataType dtype) {
  switch (dtype) {
    case DataType::float16:
    case DataType::bfloat16:
    case DataType::int16: return 2;
    case DataType::float32:
    case DataType::int32: return 4;
    case DataType::float64:
    case DataType::int64: return 8;
    default: return 1;
  }
}

/// A view of device memory, which it does not own. It becomes an aclTensor.
struct Tensor {
  bool present = false;  // an absent tensor becomes a null pointer
  void* data = nullptr;  // the first element, aligned to its own size only
  DataType dtype = DataType::float32;
  int rank = 0;
  std::int64_t dims[OPDOCK_MAX_RANK] = {};
  std::int64_t strides[OPDOCK_MAX_RANK] = {};  // in elements, and not negative

  Tensor() = default;

  /// Row-major. `shape` has at most OPDOCK_MAX_RANK axes.
  Tensor(void* first, DataType type, Span<std::int64_t> shape)
      : present(true), data(first), dtype(type), rank(static_cast<int>(shape.size())) {
    std::int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      dims[axis] = shape[axis];
      strides[axis] = stride;
      stride *= shape[axis] > 0 ? shape[axis] : 1;
    }
  }

  /// From a kernel's In, Out or InOut.
  template <class View, class = decltype(std::declval<const View&>().tensor())>
  Tensor(const View& view) : Tensor(from_abi(view.tensor())) {}

  Span<std::int64_t> shape() const { return {dims, rank}; }

  std::int64_t size() const {
    std::int64_t count = 1;
    for (const std::int64_t dim : shape()) count *= dim;
    return count;
  }

  /// Moves the view by this many elements.
  void advance(std::int64_t elements) {
    data = static_cast<char*>(data) + elements * size_of(dtype);
  }

 private:
  [[gnu::noinline]] static Tensor from_abi(const OpdockTensor* tensor) {
    if (tensor == nullptr) return {};
    return {tensor->data, data_type_of(tensor->dtype), {tensor->shape, tensor->rank}};
  }
};

/// A value on the host. It becomes an aclScalar.
struct Scalar {
  DataType dtype;
  std::uint64_t bits = 0;

  Scalar(const void* value, DataType type) : dtype(type) {
    std::memcpy(&bits, value, size_of(type));
  }

  template <class T>
  explicit Scalar(T value) : Scalar(&value, data_type_of<T>()) {}
};

}  // namespace opdock::ascend
