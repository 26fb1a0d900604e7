#pragma once

#include <cstdint>
#include <optional>

namespace opdock {

/// The whole number in an environment variable, or no value when it is unset or empty. Throws a
/// value error for anything but a number from `lowest` to `highest`.
std::optional<int64_t> number_from_environment(const char* name, int64_t lowest, int64_t highest);

}  // namespace opdock
