// The part of aclnn that opdock calls, declared here so that a plugin builds without CANN.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "../abi/base.h"

struct aclTensor;
struct aclScalar;
struct aclIntArray;
struct aclFloatArray;
struct aclTensorList;
struct aclOpExecutor;

namespace opdock::ascend {

/// aclDataType.
enum class DataType : std::int32_t {
  float32 = 0,
  float16 = 1,
  int8 = 2,
  int32 = 3,
  uint8 = 4,
  int16 = 6,
  int64 = 9,
  float64 = 11,
  bool_ = 12,
  bfloat16 = 27,
};

namespace acl {

using Status = std::int32_t;
enum class Format : std::int32_t { nd = 2 };
enum class CopyKind : std::int32_t { host_to_device = 1, device_to_host = 2 };

inline constexpr int max_rank = 8;
inline constexpr int max_slow_broadcast_rank = 5;  // for float64 and int16
inline constexpr std::uintptr_t data_alignment = 32;

using CreateTensor = aclTensor*(const std::int64_t* dims, std::uint64_t rank, DataType,
                                const std::int64_t* strides, std::int64_t offset, Format,
                                const std::int64_t* storage_dims, std::uint64_t storage_rank,
                                void* data);
using CreateScalar = aclScalar*(void* value, DataType);
using CreateIntArray = aclIntArray*(const std::int64_t*, std::uint64_t count);
using CreateFloatArray = aclFloatArray*(const float*, std::uint64_t count);
using CreateTensorList = aclTensorList*(const aclTensor* const*, std::uint64_t count);
template <class Descriptor>
using Destroy = Status(const Descriptor*);
using DestroyExecutor = Status(aclOpExecutor*);
using GetRecentErrMsg = const char*();
using SynchronizeStream = Status(void* stream);
using Memcpy = Status(void* to, std::size_t room, const void* from, std::size_t bytes, CopyKind);

template <class... Parameters>
using FirstPhase = Status(Parameters..., std::uint64_t* workspace_size, aclOpExecutor**);
using SecondPhase = Status(void* workspace, std::uint64_t size, aclOpExecutor*, void* stream);

constexpr OpdockStatus kind_of(Status status) {
  constexpr Status bad_alloc = 200000, allocation_failed = 207001, device_full = 207018;
  const bool lacks_memory =
      status == bad_alloc || status == allocation_failed || status == device_full;
  return lacks_memory ? OPDOCK_OUT_OF_MEMORY : OPDOCK_DEVICE_ERROR;
}

/// `recent` is what aclGetRecentErrMsg gave. A function that returns no status has 0 here.
inline std::string failure_text(const std::string& function, Status status, const char* recent) {
  std::string text = function + " failed";
  if (status != 0) text += " with ACL status " + std::to_string(status);
  if (recent != nullptr) text.append(": ").append(recent);
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text;
}

}  // namespace acl
}  // namespace opdock::ascend
