// The part of ONNX Runtime's C API that the custom-op library uses, at version 17.
// tests/hosts/onnxruntime_abi_check.cpp compares it with the real header.
#pragma once

#include <opdock/dtype.hpp>

namespace opdock::ort {

inline constexpr uint32_t api_version = 17;
inline constexpr int failed = 1, invalid_argument = 2;
inline constexpr int any_dtype = 0;

/// ONNX's number for each DType.
inline constexpr std::array<int, dtype_table.size()> dtype_codes = {9, 3,  5,  6, 7,
                                                                    2, 10, 16, 1, 11};

enum Presence : uint32_t { required, optional, variadic };  // NOLINT(performance-enum-size)
enum AttrKind : uint32_t {
  integer = 1,
  integers,
  real,
  reals,
  text
};  // NOLINT(performance-enum-size)

struct Status;
struct Domain;
struct SessionOptions;
struct Value;
struct TypeAndShape;
struct MemoryInfo;
struct KernelInfo;
struct KernelContext;
struct InferContext;
struct Attribute;

/// A table of function pointers.
using Api = void*;

struct ApiBase {
  const Api* (*get_api)(uint32_t version);
  const char* (*get_version)();
};

struct CustomOp {
  uint32_t version;
  void* create_without_status;
  const char* (*name)(const CustomOp*);
  const char* (*provider)(const CustomOp*);
  int (*input_dtype)(const CustomOp*, size_t);
  size_t (*input_count)(const CustomOp*);
  int (*output_dtype)(const CustomOp*, size_t);
  size_t (*output_count)(const CustomOp*);
  void* compute_without_status;
  void (*destroy)(void* kernel);
  Presence (*input_presence)(const CustomOp*, size_t);
  Presence (*output_presence)(const CustomOp*, size_t);
  int (*input_memory)(const CustomOp*, size_t);
  int (*fewest_inputs)(const CustomOp*);
  int (*inputs_are_alike)(const CustomOp*);
  int (*fewest_outputs)(const CustomOp*);
  int (*outputs_are_alike)(const CustomOp*);
  Status* (*create)(const CustomOp*, const Api*, const KernelInfo*, void** kernel);
  Status* (*compute)(void* kernel, KernelContext*);
  Status* (*infer)(const CustomOp*, InferContext*);
  int (*first_opset)(const CustomOp*);
  int (*last_opset)(const CustomOp*);
};

// Each function's name, its place in the table, and its type.
// clang-format off
#define OPDOCK_ORT_FUNCTIONS(X) \
  X(CreateStatus, 0, Status*(int, const char*)) \
  X(GetErrorMessage, 2, const char*(const Status*)) \
  X(CreateCustomOpDomain, 26, Status*(const char*, Domain**)) \
  X(CustomOpDomain_Add, 27, Status*(Domain*, const CustomOp*)) \
  X(AddCustomOpDomain, 28, Status*(SessionOptions*, Domain*)) \
  X(GetTensorMutableData, 51, Status*(const Value*, void**)) \
  X(CreateTensorTypeAndShapeInfo, 57, Status*(TypeAndShape**)) \
  X(SetTensorElementType, 58, Status*(TypeAndShape*, int)) \
  X(SetDimensions, 59, Status*(TypeAndShape*, const int64_t*, size_t)) \
  X(GetTensorElementType, 60, Status*(const TypeAndShape*, int*)) \
  X(GetDimensionsCount, 61, Status*(const TypeAndShape*, size_t*)) \
  X(GetDimensions, 62, Status*(const TypeAndShape*, int64_t*, size_t)) \
  X(GetSymbolicDimensions, 63, Status*(const TypeAndShape*, const char**, size_t)) \
  X(GetTensorTypeAndShape, 65, Status*(const Value*, TypeAndShape**)) \
  X(MemoryInfoGetId, 72, Status*(const MemoryInfo*, int*)) \
  X(KernelInfoGetAttribute_float, 85, Status*(const KernelInfo*, const char*, float*)) \
  X(KernelInfoGetAttribute_int64, 86, Status*(const KernelInfo*, const char*, int64_t*)) \
  X(KernelInfoGetAttribute_string, 87, Status*(const KernelInfo*, const char*, char*, size_t*)) \
  X(KernelContext_GetInputCount, 88, Status*(const KernelContext*, size_t*)) \
  X(KernelContext_GetOutputCount, 89, Status*(const KernelContext*, size_t*)) \
  X(KernelContext_GetInput, 90, Status*(const KernelContext*, size_t, const Value**)) \
  X(KernelContext_GetOutput, 91, Status*(KernelContext*, size_t, const int64_t*, size_t, Value**)) \
  X(ReleaseStatus, 93, void(Status*)) \
  X(ReleaseTensorTypeAndShapeInfo, 99, void(TypeAndShape*)) \
  X(KernelInfoGetAttributeArray_float, 162, Status*(const KernelInfo*, const char*, float*, size_t*)) \
  X(KernelInfoGetAttributeArray_int64, 163, Status*(const KernelInfo*, const char*, int64_t*, size_t*)) \
  X(KernelContext_GetGPUComputeStream, 193, Status*(const KernelContext*, void**)) \
  X(GetTensorMemoryInfo, 194, Status*(const Value*, const MemoryInfo**)) \
  X(ShapeInferContext_GetInputCount, 267, Status*(const InferContext*, size_t*)) \
  X(ShapeInferContext_GetInputTypeShape, 268, Status*(const InferContext*, size_t, TypeAndShape**)) \
  X(ShapeInferContext_GetAttribute, 269, Status*(const InferContext*, const char*, const Attribute**)) \
  X(ShapeInferContext_SetOutputTypeShape, 270, Status*(const InferContext*, size_t, const TypeAndShape*)) \
  X(SetSymbolicDimensions, 271, Status*(TypeAndShape*, const char**, size_t)) \
  X(ReadOpAttr, 272, Status*(const Attribute*, AttrKind, void*, size_t, size_t*))
// clang-format on

}  // namespace opdock::ort
