#pragma once

#include <opdock/abi/tensor.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace opdock {

enum class DType : uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  float16,
  bfloat16,
  float32,
  float64,
};

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  OpdockDType abi;
};

inline constexpr std::array<DTypeInfo, 10> dtype_table = {{
    {DType::bool_, "bool", {OPDOCK_CODE_BOOL, 8, 1}},
    {DType::int8, "int8", {OPDOCK_CODE_INT, 8, 1}},
    {DType::int16, "int16", {OPDOCK_CODE_INT, 16, 1}},
    {DType::int32, "int32", {OPDOCK_CODE_INT, 32, 1}},
    {DType::int64, "int64", {OPDOCK_CODE_INT, 64, 1}},
    {DType::uint8, "uint8", {OPDOCK_CODE_UINT, 8, 1}},
    {DType::float16, "float16", {OPDOCK_CODE_FLOAT, 16, 1}},
    {DType::bfloat16, "bfloat16", {OPDOCK_CODE_BFLOAT, 16, 1}},
    {DType::float32, "float32", {OPDOCK_CODE_FLOAT, 32, 1}},
    {DType::float64, "float64", {OPDOCK_CODE_FLOAT, 64, 1}},
}};

constexpr std::string_view name_of(DType dtype) { return dtype_table[size_t(dtype)].name; }
constexpr OpdockDType to_abi(DType dtype) { return dtype_table[size_t(dtype)].abi; }
constexpr int64_t size_of(DType dtype) { return to_abi(dtype).bits / 8; }
constexpr bool is_floating(DType dtype) { return dtype >= DType::float16; }
constexpr bool is_integer(DType dtype) { return dtype != DType::bool_ && !is_floating(dtype); }
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

/// The type that element functions compute in, and `acc(T)` in a schema.
constexpr DType compute_dtype(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

constexpr std::optional<DType> find_dtype(std::string_view name) {
  for (const DTypeInfo& info : dtype_table) {
    if (info.name == name) return info.dtype;
  }
  return std::nullopt;
}

constexpr std::optional<DType> find_dtype(OpdockDType abi) {
  for (const DTypeInfo& info : dtype_table) {
    if (info.abi.code == abi.code && info.abi.bits == abi.bits && abi.lanes == 1) return info.dtype;
  }
  return std::nullopt;
}

enum class DeviceKind : uint8_t { cpu, cuda, ascend };

inline constexpr std::array<DeviceKind, 3> device_kinds = {DeviceKind::cpu, DeviceKind::cuda,
                                                           DeviceKind::ascend};

constexpr std::string_view name_of(DeviceKind kind) {
  return std::array{"cpu", "cuda", "ascend"}[size_t(kind)];
}

constexpr std::optional<DeviceKind> find_device_kind(std::string_view name) {
  for (DeviceKind kind : device_kinds) {
    if (name_of(kind) == name) return kind;
  }
  return std::nullopt;
}

}  // namespace opdock
