// pow on the CPU.
#pragma once

#include <opdock/math/exponential.hpp>
#include <opdock/math/logarithm.hpp>

namespace opdock::detail {

// The exponential magnifies the logarithm's error, so both are taken in double.
OPDOCK_INLINE float power(float x, float y) {
  const float magnitude = opdock::abs(x);
  const double product = y * opdock::log2(static_cast<double>(magnitude));
  const float general = static_cast<float>(opdock::exp2(product));
  const float unless_unit = magnitude == 1 ? 1 : general;

  const float half = y * 0.5F;
  const float if_whole =
      opdock::rint(half) == half ? unless_unit : opdock::copysign(unless_unit, x);
  const float finite_base = magnitude < Format<float>::infinity ? x : 0;
  const float if_fractional = finite_base < 0 ? Format<float>::not_a_number : unless_unit;
  const float result = opdock::rint(y) == y ? if_whole : if_fractional;
  return y == 0 ? 1 : result;
}

OPDOCK_INLINE double power(double x, double y) { return __builtin_pow(x, y); }

}  // namespace opdock::detail
