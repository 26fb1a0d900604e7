// What aclCreateTensor and its kin give out.
#pragma once

#include "machine.hpp"
#include "numbers.hpp"

namespace stand_in {

using Dims = std::vector<int64_t>;

struct TensorDescriptor : Descriptor {
  Dims dims, strides, storage_dims;
  int64_t offset = 0;
  DataType type = float32;
  Format format = format_nd;
  uintptr_t data = 0;
};

struct ScalarDescriptor : Descriptor {
  DataType type = float32;
  Number value;
};

template <class T>
struct ArrayDescriptor : Descriptor {
  std::vector<T> items;
};

using ListDescriptor = ArrayDescriptor<const aclTensor*>;

template <class T>
const T& live_descriptor(Handle handle) {
  if (!handle) fail(operator_null_parameter, "an argument is null");
  const auto found = machine().descriptors.find(handle);
  if (found == machine().descriptors.end()) fail(violation, "a descriptor is destroyed or unknown");
  const T* descriptor = dynamic_cast<const T*>(found->second.get());
  if (!descriptor) fail(violation, "a descriptor is of the wrong kind");
  return *descriptor;
}

int64_t product(const Dims& dims);
Dims row_major_strides(const Dims& dims);

}  // namespace stand_in
