#pragma once

#include "cli/check/case.hpp"

namespace opdock::cli {

/// A copy of `op` in which the kernels for these types and this device, forward and backward, run
/// through `examine`. Making another one ends the use of this one.
const Op& watch_kernels(const Op& op, std::span<const DType> types, Device device);

/// The first fault that a watched kernel has shown since the last call of this function.
Verdict take_watched_fault();

}  // namespace opdock::cli
