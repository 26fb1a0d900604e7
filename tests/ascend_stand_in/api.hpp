// The C functions that the stand-in exports under CANN's names, and the controls that it adds.
#pragma once

#include <cstddef>
#include <cstdint>

struct aclTensor;
struct aclScalar;
struct aclIntArray;
struct aclFloatArray;
struct aclTensorList;
struct aclOpExecutor;

// The check against CANN's headers asks for C++ linkage, so that it can hold both declarations.
#ifndef STAND_IN_LINKAGE
#define STAND_IN_LINKAGE "C"
#endif

namespace stand_in {

using Status = int32_t;

enum Code : Status {
  success = 0,
  invalid_parameter = 100000,
  repeated_init = 100002,
  repeated_finalize = 100037,
  runtime_invalid_parameter = 107000,
  invalid_device = 107001,
  no_context = 107002,
  stream_of_other_context = 107003,
  operator_null_parameter = 161001,
  operator_invalid_parameter = 161002,
  unsupported_feature = 207000,
  allocation_failed = 207001,
  operator_runtime_error = 361001,
  core_exception = 507015,
  tiling_error = 561002,
  operator_inner_null = 561103,
  violation = 999999,  // the stand-in's own: a real card would be silent, or do anything
};

enum DataType : int32_t {
  float32 = 0,
  float16 = 1,
  int8 = 2,
  int32 = 3,
  uint8 = 4,
  int16 = 6,
  uint16 = 7,
  uint32 = 8,
  int64 = 9,
  uint64 = 10,
  float64 = 11,
  boolean = 12,
  bfloat16 = 27,
};

enum Format : int32_t { format_nd = 2 };
enum AllocationPolicy : int32_t { huge_first = 0 };
enum MemoryAttribute : int32_t { ddr_memory = 0, hbm_memory = 1 };
enum StreamStatus : int32_t { stream_complete = 0, stream_not_ready = 1 };
enum EventStatus : int32_t { event_not_ready = 0, event_complete = 1 };
enum EventFlag : uint32_t { event_sync = 1, event_progress = 2, event_time_line = 8 };
enum CopyKind : int32_t { host_to_host, host_to_device, device_to_host, device_to_device, deduced };

// clang-format off
#define STAND_IN_FUNCTIONS(X) \
  X(Status, aclInit, const char*) \
  X(Status, aclFinalize, void) \
  X(const char*, aclGetRecentErrMsg, void) \
  X(const char*, aclrtGetSocName, void) \
  X(Status, aclrtGetDeviceCount, uint32_t*) \
  X(Status, aclrtSetDevice, int32_t) \
  X(Status, aclrtGetDevice, int32_t*) \
  X(Status, aclrtResetDevice, int32_t) \
  X(Status, aclrtResetDeviceForce, int32_t) \
  X(Status, aclrtCreateContext, void**, int32_t) \
  X(Status, aclrtDestroyContext, void*) \
  X(Status, aclrtSetCurrentContext, void*) \
  X(Status, aclrtGetCurrentContext, void**) \
  X(Status, aclrtCreateStream, void**) \
  X(Status, aclrtDestroyStream, void*) \
  X(Status, aclrtSynchronizeStream, void*) \
  X(Status, aclrtSynchronizeDevice, void) \
  X(Status, aclrtStreamQuery, void*, StreamStatus*) \
  X(Status, aclrtCreateEvent, void**) \
  X(Status, aclrtCreateEventExWithFlag, void**, uint32_t) \
  X(Status, aclrtRecordEvent, void*, void*) \
  X(Status, aclrtStreamWaitEvent, void*, void*) \
  X(Status, aclrtSynchronizeEvent, void*) \
  X(Status, aclrtQueryEventStatus, void*, EventStatus*) \
  X(Status, aclrtDestroyEvent, void*) \
  X(Status, aclrtMalloc, void**, size_t, AllocationPolicy) \
  X(Status, aclrtFree, void*) \
  X(Status, aclrtMallocHost, void**, size_t) \
  X(Status, aclrtFreeHost, void*) \
  X(Status, aclrtMemcpy, void*, size_t, const void*, size_t, CopyKind) \
  X(Status, aclrtMemcpyAsync, void*, size_t, const void*, size_t, CopyKind, void*) \
  X(Status, aclrtMemset, void*, size_t, int32_t, size_t) \
  X(Status, aclrtMemsetAsync, void*, size_t, int32_t, size_t, void*) \
  X(Status, aclrtGetMemInfo, MemoryAttribute, size_t*, size_t*) \
  X(aclTensor*, aclCreateTensor, const int64_t*, uint64_t, DataType, const int64_t*, int64_t, \
    Format, const int64_t*, uint64_t, void*) \
  X(aclScalar*, aclCreateScalar, void*, DataType) \
  X(aclIntArray*, aclCreateIntArray, const int64_t*, uint64_t) \
  X(aclFloatArray*, aclCreateFloatArray, const float*, uint64_t) \
  X(aclTensorList*, aclCreateTensorList, const aclTensor* const*, uint64_t) \
  X(Status, aclDestroyTensor, const aclTensor*) \
  X(Status, aclDestroyScalar, const aclScalar*) \
  X(Status, aclDestroyIntArray, const aclIntArray*) \
  X(Status, aclDestroyFloatArray, const aclFloatArray*) \
  X(Status, aclDestroyTensorList, const aclTensorList*) \
  X(Status, aclSetAclOpExecutorRepeatable, aclOpExecutor*) \
  X(Status, aclDestroyAclOpExecutor, aclOpExecutor*)

using Input = const aclTensor*;
using Output = aclTensor*;

// Each operator with the parameters of its first phase, less the last two.
#define STAND_IN_OPERATORS(X) \
  X(aclnnAbs, Input, Output) \
  X(aclnnAdd, Input, Input, const aclScalar*, Output) \
  X(aclnnAmax, Input, const aclIntArray*, bool, Output) \
  X(aclnnCast, Input, DataType, Output) \
  X(aclnnDiv, Input, Input, Output) \
  X(aclnnDivMod, Input, Input, int, Output) \
  X(aclnnEqTensor, Input, Input, Output) \
  X(aclnnErfc, Input, Output) \
  X(aclnnExp, Input, Output) \
  X(aclnnExpand, Input, const aclIntArray*, Output) \
  X(aclnnFlip, Input, const aclIntArray*, Output) \
  X(aclnnGeTensor, Input, Input, Output) \
  X(aclnnGtTensor, Input, Input, Output) \
  X(aclnnInplaceCopy, Output, Input) \
  X(aclnnInplaceFillScalar, Output, const aclScalar*) \
  X(aclnnInplaceMaskedScatter, Output, Input, Input) \
  X(aclnnInplaceZero, Output) \
  X(aclnnLeTensor, Input, Input, Output) \
  X(aclnnLog, Input, Output) \
  X(aclnnLtTensor, Input, Input, Output) \
  X(aclnnMaskedSelect, Input, Input, Output) \
  X(aclnnMaximum, Input, Input, Output) \
  X(aclnnMean, Input, const aclIntArray*, bool, DataType, Output) \
  X(aclnnMinimum, Input, Input, Output) \
  X(aclnnMul, Input, Input, Output) \
  X(aclnnMuls, Input, const aclScalar*, Output) \
  X(aclnnNeTensor, Input, Input, Output) \
  X(aclnnNeg, Input, Output) \
  X(aclnnReduceSum, Input, const aclIntArray*, bool, DataType, Output) \
  X(aclnnRsqrt, Input, Output) \
  X(aclnnSWhere, Input, Input, Input, Output) \
  X(aclnnSigmoid, Input, Output) \
  X(aclnnSigmoidBackward, Input, Input, Output) \
  X(aclnnSign, Input, Output) \
  X(aclnnSqrt, Input, Output) \
  X(aclnnSub, Input, Input, const aclScalar*, Output) \
  X(aclnnSum, const aclTensorList*, Output) \
  X(aclnnTanh, Input, Output) \
  X(aclnnTanhBackward, Input, Input, Output)

// CANN's build generates the headers of these, so its sources lack them.
#define STAND_IN_GENERATED_OPERATORS(X) \
  X(aclnnRmsNorm, Input, Input, double, Input, Input) \
  X(aclnnRmsNormGrad, Input, Input, Input, Input, Input, Input)

#define STAND_IN_OPERATORS_SINCE_9(X) \
  X(aclnnAddN, const aclTensorList*, Output) \
  X(aclnnSquare, Input, Output)

#define STAND_IN_DECLARE_FUNCTION(result, name, ...) result name(__VA_ARGS__);
#define STAND_IN_DECLARE_OPERATOR(name, ...) \
  Status name##GetWorkspaceSize(__VA_ARGS__, uint64_t*, aclOpExecutor**); \
  Status name(void*, uint64_t, aclOpExecutor*, void*);
// clang-format on

extern STAND_IN_LINKAGE {
  STAND_IN_FUNCTIONS(STAND_IN_DECLARE_FUNCTION)
  STAND_IN_OPERATORS(STAND_IN_DECLARE_OPERATOR)
  STAND_IN_GENERATED_OPERATORS(STAND_IN_DECLARE_OPERATOR)
  STAND_IN_OPERATORS_SINCE_9(STAND_IN_DECLARE_OPERATOR)
  Status aclFinalizeReference(uint64_t * references);  // since 9

  /// Makes the next `count` steps of one kind fail: "init", "allocation", "plan" (phase 1),
  /// "launch" (phase 2) or "device" (a launched operator, which only a later synchronise reports).
  void aclStandInInject(const char* step, int32_t count);

  /// How many there are of "violations", "allocations", "streams", "events", "contexts",
  /// "descriptors", "executors", "queued" work or "device references"; -1 for another word.
  int64_t aclStandInCount(const char* what);

  /// Forgets everything, as a new process would.
  void aclStandInReset();
}

}  // namespace stand_in
