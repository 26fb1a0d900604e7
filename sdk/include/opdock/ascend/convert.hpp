// Conversions with Cast's meaning. aclnnCast alone neither saturates nor always wraps, and it may
// round twice on the way to a half.
#pragma once

#include "value.hpp"

namespace opdock::ascend {

/// Converts `from`, which has the shape of `to`.
inline void store(const Tensor& to, const Value& from);

[[gnu::noinline]] inline Value converted(const Value& x, DataType dtype) {
  if (x.dtype() == dtype) return x;
  const Value y{x.launcher, x.launcher.temporary(dtype, x.tensor.shape())};
  store(y.tensor, x);
  return y;
}

/// aclnn lacks several operators for these, and does not promise that they wrap.
inline bool is_narrow_integer(DataType dtype) {
  return dtype == DataType::int8 || dtype == DataType::uint8 || dtype == DataType::int16;
}

/// The dtype that a result of several steps is computed in.
inline DataType wide_type(DataType dtype) {
  return is_half(dtype) ? DataType::float32 : is_narrow_integer(dtype) ? DataType::int32 : dtype;
}

inline Value widened(Launcher& launcher, const Tensor& tensor) {
  return converted({launcher, tensor}, wide_type(tensor.dtype));
}

/// The first bytes of each element, seen as another dtype. Of an integer, they are the low ones.
inline Value reinterpreted(Value x, DataType dtype) {
  for (std::int64_t& stride : x.tensor.strides) stride *= size_of(x.dtype()) / size_of(dtype);
  x.tensor.dtype = dtype;
  return x;
}

inline Value plain_cast(const Value& x, DataType dtype) {
  const Value y{x.launcher, x.launcher.temporary(dtype, x.tensor.shape())};
  x.launcher.elementwise("aclnnCast", x.tensor, dtype, y.tensor);
  return y;
}

/// A float as an integer in the range of `dtype`, held in that dtype's wide type.
inline Value saturated(const Value& real, DataType dtype) {
  const Value x = converted(real, wide_type(real.dtype()));
  const std::int64_t lowest = lowest_integer(dtype), highest = highest_integer(dtype);
  // Both limits are powers of two or 0, so a float holds them exactly.
  const Value is_above = x >= static_cast<double>(highest) + 1;
  const Value is_below = x <= static_cast<double>(lowest);
  const Value whole = plain_cast(where(is_above, 0, where(is_below, 0, x)), wide_type(dtype));
  return where(is_above, highest, where(is_below, lowest, whole));
}

/// An int64 as a float64 that rounds to a half as the integer itself would. Where it is too long,
/// its last 12 bits shrink to one that says whether any was set.
inline Value sticky_float64(const Value& x) {
  const Value rounded = converted(x, DataType::float64);
  const Value high_bits = floor_quotient(x, 4096) * 4096;
  const Value shortened = where(high_bits == x, x, high_bits + 2048);
  return where(magnitude(rounded) < 0x1p53, rounded, converted(shortened, DataType::float64));
}

/// A float64 as the float32 with an odd last bit unless it is exact. Rounding that to a half gives
/// what one rounding would.
inline Value rounded_to_odd(const Value& x) {
  const Value nearest = converted(x, DataType::float32);
  const Value back = converted(nearest, DataType::float64);
  const Value bits = reinterpreted(nearest, DataType::int32);
  const Value toward_zero = where(magnitude(back) > magnitude(x), bits - 1, bits);
  const Value odd = floor_quotient(toward_zero, 2) * 2 + 1;
  return reinterpreted(where(back == x, bits, odd), DataType::float32);
}

/// `x` as a float32 that can be rounded to the half `dtype` with no error from rounding twice.
inline Value ready_for_half(const Value& x, DataType dtype) {
  if (x.dtype() == DataType::float64) return rounded_to_odd(x);
  // float32 holds every integer in the range of float16.
  if (dtype == DataType::bfloat16) {
    if (x.dtype() == DataType::int32) return rounded_to_odd(converted(x, DataType::float64));
    if (x.dtype() == DataType::int64) return rounded_to_odd(sticky_float64(x));
  }
  return converted(x, DataType::float32);
}

inline void store(const Tensor& to, const Value& from) {
  Launcher& launcher = from.launcher;
  const bool to_integer = !is_float(to.dtype) && to.dtype != DataType::bool_;
  if (from.dtype() == to.dtype) {
    launcher.elementwise("aclnnInplaceCopy", to, from.tensor);
  } else if (to.dtype == DataType::bool_) {
    launcher.elementwise("aclnnNeTensor", from.tensor, Operand(0).beside(from).tensor, to);
  } else if (to_integer && is_float(from.dtype())) {
    store(to, saturated(from, to.dtype));
  } else if (to_integer && from.dtype() != DataType::bool_ &&
             size_of(to.dtype) <= size_of(from.dtype())) {
    store(to, reinterpreted(from, to.dtype));
  } else {
    const Value source = is_half(to.dtype) ? ready_for_half(from, to.dtype) : from;
    launcher.elementwise("aclnnCast", source.tensor, to.dtype, to);
  }
}

}  // namespace opdock::ascend
