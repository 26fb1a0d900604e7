// All that a general kernel or an `infer` function needs.
#pragma once

#include <string_view>

#include "half.hpp"
#include "kernel/context.hpp"
#include "kernel/error.hpp"
#include "kernel/meta.hpp"
#include "kernel/tensors.hpp"
#include "math.hpp"

namespace opdock {

/// The type to sum and compute in: float for the halves, and otherwise T.
template <class T>
using Acc = std::conditional_t<std::is_same_v<T, half> || std::is_same_v<T, bfloat16>, float, T>;

}  // namespace opdock
