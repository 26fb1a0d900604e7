// The parts of DLPack 1.x that opdock uses. A DLTensor has OpdockTensor's layout, though its
// `byte_offset` may be set and its `strides` null. tests/c_api compares these with DLPack's header.
#pragma once

#include <opdock/dlpack.hpp>

namespace opdock::dlpack {

struct Version {
  uint32_t major, minor;
};

inline constexpr Version version = {1, 2};

inline constexpr uint64_t read_only_flag = 1;
inline constexpr uint64_t copied_flag = 2;

enum DeviceType : int32_t {
  cpu = 1,
  cuda = 2,
  cuda_host = 3,
  extension = 12,  // what torch_npu calls an Ascend device
  cuda_managed = 13,
  ascend = 21,
};

/// What a Python tensor type offers in its `__dlpack_c_exchange_api__` capsule. A function returns
/// 0, or -1 with a Python exception set; none of them synchronises.
struct ExchangeApi {
  Version version;
  const ExchangeApi* older;
  int (*allocate)(OpdockTensor* prototype, DLManagedTensorVersioned** result, void* error_context,
                  void (*set_error)(void* error_context, const char* kind, const char* message));
  int (*export_object)(void* object, DLManagedTensorVersioned** result);
  int (*import_object)(DLManagedTensorVersioned* managed, void** object);
  int (*view_object)(void* object, OpdockTensor* view);  // may be null
  int (*current_stream)(int32_t device_type, int32_t device_index, void** stream);
};

/// Throws a type error for a device or a dtype that opdock does not have.
Device to_device(OpdockDevice device);
DType to_dtype(OpdockDType dtype);

/// Throws a value error for a rank out of range or a null shape.
Dims shape_of(const OpdockTensor& view);

/// What `from_dlpack` does, for a bare DLTensor. `owner` is released once, even on failure.
Tensor borrow(const OpdockTensor& view, Owner owner, bool read_only);

}  // namespace opdock::dlpack

struct DLManagedTensor {
  OpdockTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(DLManagedTensor* self);  // may be null
};

struct DLManagedTensorVersioned {
  opdock::dlpack::Version version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);  // may be null
  uint64_t flags;
  OpdockTensor dl_tensor;
};
