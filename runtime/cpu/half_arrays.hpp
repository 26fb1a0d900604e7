// Converts arrays of float16 and bfloat16, in hardware where the CPU can.
#pragma once

#include <opdock/dtype.hpp>

namespace opdock::cpu {

using ArrayFn = void (*)(const void* from, void* to, int64_t count);

struct HalfArrays {
  ArrayFn widen = nullptr;
  ArrayFn narrow = nullptr;
  ArrayFn round = nullptr;  // floats to the floats that the half can hold; may work in place
};

/// All null for a dtype that is not a half.
HalfArrays half_arrays(DType dtype);

}  // namespace opdock::cpu
