// Pieces of error messages that every layer needs.
#pragma once

#include <opdock/dtype.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace opdock {

/// "[2,3]"; a size that the kernel decides shows as "?".
std::string format_shape(std::span<const int64_t> shape);

/// `text`, cut short where it would swamp a message.
std::string excerpt(std::string_view text);

/// "; did you mean 'x'?" for the nearest of `known`, or "" when none is near.
std::string suggestion(std::string_view name, std::span<const std::string> known);

/// "a, b or c"
std::string alternatives(std::span<const std::string> names);
std::string alternatives(std::span<const DType> dtypes);

}  // namespace opdock
