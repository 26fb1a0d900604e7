// Like the real ones, these check almost nothing: an operator's first phase does.
#include "descriptors.hpp"

namespace stand_in {
namespace {

template <class Public, class T, class Fill>
Public* create(const char* function, Fill fill) {
  void* handle = nullptr;
  guarded(function, [&] {
    auto descriptor = std::make_shared<T>();
    fill(*descriptor);
    machine().descriptors[handle = new_handle()] = descriptor;
  });
  return static_cast<Public*>(handle);
}

template <class T>
std::vector<T> copy_of(const T* items, uint64_t count) {
  if (count != 0 && !items) fail(operator_null_parameter, "an array is null");
  return {items, items + count};
}

template <class T>
void erase(Handle handle) {
  live_descriptor<T>(handle);
  machine().descriptors.erase(handle);
}

template <class T>
Status destroy(const char* function, Handle handle) {
  return handle ? guarded(function, [&] { erase<T>(handle); }) : success;
}

}  // namespace

int64_t product(const Dims& dims) {
  int64_t result = 1;
  for (int64_t dim : dims) result *= dim;
  return result;
}

Dims row_major_strides(const Dims& dims) {
  Dims strides(dims.size(), 1);
  for (size_t axis = dims.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * dims[axis];
  return strides;
}

aclTensor* aclCreateTensor(const int64_t* dims, uint64_t rank, DataType type,
                           const int64_t* strides, int64_t offset, Format format,
                           const int64_t* storage_dims, uint64_t storage_rank, void* data) {
  return create<aclTensor, TensorDescriptor>(__func__, [&](TensorDescriptor& tensor) {
    tensor.dims = copy_of(dims, rank);
    tensor.strides = strides ? copy_of(strides, rank) : row_major_strides(tensor.dims);
    tensor.storage_dims = copy_of(storage_dims, storage_rank);
    tensor.offset = offset;
    tensor.type = type;
    tensor.format = format;
    tensor.data = reinterpret_cast<uintptr_t>(data);
  });
}

aclScalar* aclCreateScalar(void* value, DataType type) {
  return create<aclScalar, ScalarDescriptor>(__func__, [&](ScalarDescriptor& scalar) {
    if (!value) fail(operator_null_parameter, "the value is null");
    if (!contains(all_types, type)) fail(operator_invalid_parameter, "unknown dtype %d", type);
    scalar.type = type;
    scalar.value = load(type, value);
  });
}

aclIntArray* aclCreateIntArray(const int64_t* items, uint64_t count) {
  return create<aclIntArray, ArrayDescriptor<int64_t>>(
      __func__, [&](auto& array) { array.items = copy_of(items, count); });
}

aclFloatArray* aclCreateFloatArray(const float* items, uint64_t count) {
  return create<aclFloatArray, ArrayDescriptor<float>>(
      __func__, [&](auto& array) { array.items = copy_of(items, count); });
}

aclTensorList* aclCreateTensorList(const aclTensor* const* items, uint64_t count) {
  return create<aclTensorList, ListDescriptor>(__func__, [&](ListDescriptor& list) {
    if (count == 0) fail(violation, "a list needs at least one tensor");
    list.items = copy_of(items, count);
  });
}

Status aclDestroyTensor(const aclTensor* tensor) {
  return destroy<TensorDescriptor>(__func__, tensor);
}

Status aclDestroyScalar(const aclScalar* scalar) {
  return destroy<ScalarDescriptor>(__func__, scalar);
}

Status aclDestroyIntArray(const aclIntArray* array) {
  return destroy<ArrayDescriptor<int64_t>>(__func__, array);
}

Status aclDestroyFloatArray(const aclFloatArray* array) {
  return destroy<ArrayDescriptor<float>>(__func__, array);
}

Status aclDestroyTensorList(const aclTensorList* list) {
  if (!list) return success;
  return guarded(__func__, [&] {
    const auto members = live_descriptor<ListDescriptor>(list).items;
    machine().descriptors.erase(list);
    for (const aclTensor* member : members) {
      if (member) erase<TensorDescriptor>(member);
    }
  });
}

}  // namespace stand_in
