// Past these comes a quick refusal. docs/schema.md lists them.
#pragma once

#include <opdock/abi/tensor.h>

#include <cstddef>

namespace opdock::limits {

inline constexpr size_t rank = OPDOCK_MAX_RANK;
inline constexpr size_t schema_bytes = size_t{16} << 20;
inline constexpr size_t schema_depth = 64;
inline constexpr size_t ops = 10'000;
inline constexpr size_t list_length = 65'536;
inline constexpr size_t expression_bytes = size_t{64} << 10;
inline constexpr size_t expression_depth = 256;
inline constexpr size_t name_length = 255;
inline constexpr size_t declarations = 1024;  // an op's inputs, outputs, attributes or types
inline constexpr size_t type_combinations = 10'000;

}  // namespace opdock::limits
