// sin and cos on the CPU.
#pragma once

#include <opdock/math/format.hpp>

namespace opdock {
namespace detail {

/// sin(x + phase * pi)
OPDOCK_INLINE float shifted_sine(float argument, double phase) {
  const double x = argument;
  const double magnitude = opdock::abs(x);

  // 1/pi in two parts. A huge float is a multiple of a large power of two, so the leading bits of
  // 1/pi only add whole turns. Leaving them out keeps the product exact enough with no table.
  double high = 0x1.45f306dc9c882p-2, low = 0x1.4a7f09d5f47d5p-55;
  high = magnitude >= 0x1p44 ? 0x1.b727220a94fe1p-24 : high;
  low = magnitude >= 0x1p44 ? 0x1.d5f47d4d37703p-79 : low;
  high = magnitude >= 0x1p65 ? 0x1.1054a7f09d5f4p-43 : high;
  low = magnitude >= 0x1p65 ? 0x1.f534ddc0db629p-97 : low;
  high = magnitude >= 0x1p86 ? 0x1.fc2757d1f534dp-65 : high;
  low = magnitude >= 0x1p86 ? 0x1.b81b6c52b3279p-118 : low;
  high = magnitude >= 0x1p107 ? 0x1.7d1f534ddc0dbp-85 : high;
  low = magnitude >= 0x1p107 ? 0x1.8a5664f10e410p-139 : low;

  // x / pi + phase = n + r, and the sine is (-1)^n sin(pi r).
  const double shifted = opdock::fma(x, high, phase) + Format<double>::rounder;
  const double n = shifted - Format<double>::rounder;
  const double r = opdock::fma(x, low, opdock::fma(x, high, -(n - phase)));
  const double sine = r * polynomial(r * r, 3.1415926386753621, -5.167709854984934,
                                     2.5500721250579325, -0.5982515475456391, 0.077568015124041814);
  return static_cast<float>(reinterpret_bits<double>(bits_of(sine) ^ bits_of(shifted) << 63));
}

}  // namespace detail

template <class T>
OPDOCK_INLINE auto sin(T x) {
  if constexpr (detail::is_same_type<detail::Real<T>, float>) {
    return detail::shifted_sine(x, 0);
  } else {
    return __builtin_sin(x);
  }
}

template <class T>
OPDOCK_INLINE auto cos(T x) {
  if constexpr (detail::is_same_type<detail::Real<T>, float>) {
    return detail::shifted_sine(x, 0.5);
  } else {
    return __builtin_cos(x);
  }
}

}  // namespace opdock
