// The part of ACL's runtime that the back end calls, declared here so that it builds without CANN.
#pragma once

#include <opdock/ascend/acl.hpp>

#include <cstddef>

namespace opdock::ascend::acl {

inline constexpr Status repeated_init = 100002;
inline constexpr Status stub_library = 100039;
inline constexpr uint32_t event_orders_streams = 1;

enum class AllocationPolicy : int32_t { huge_first = 0 };
enum class MemoryKind : int32_t { high_bandwidth = 1 };

using FinalizeReference = Status(uint64_t* references);  // not in 8.1

// clang-format off
#define OPDOCK_ACL_FUNCTIONS(X) \
  X(aclInit, Status(const char* configuration)) \
  X(aclFinalize, Status()) \
  X(aclGetRecentErrMsg, const char*()) \
  X(aclrtGetSocName, const char*()) \
  X(aclrtGetDeviceCount, Status(uint32_t* count)) \
  X(aclrtSetDevice, Status(int32_t device)) \
  X(aclrtResetDevice, Status(int32_t device)) \
  X(aclrtGetCurrentContext, Status(void** context)) \
  X(aclrtSetCurrentContext, Status(void* context)) \
  X(aclrtSynchronizeDevice, Status()) \
  X(aclrtSynchronizeStream, SynchronizeStream) \
  X(aclrtCreateEventExWithFlag, Status(void** event, uint32_t flags)) \
  X(aclrtRecordEvent, Status(void* event, void* stream)) \
  X(aclrtStreamWaitEvent, Status(void* stream, void* event)) \
  X(aclrtDestroyEvent, Status(void* event)) \
  X(aclrtGetMemInfo, Status(MemoryKind, size_t* free, size_t* total)) \
  X(aclrtMalloc, Status(void** memory, size_t bytes, AllocationPolicy)) \
  X(aclrtFree, Status(void* memory)) \
  X(aclrtMemcpy, Memcpy)
// clang-format on

struct Api {
#define OPDOCK_ACL_MEMBER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  OPDOCK_ACL_FUNCTIONS(OPDOCK_ACL_MEMBER)
#undef OPDOCK_ACL_MEMBER
};

}  // namespace opdock::ascend::acl
