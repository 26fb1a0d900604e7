// The functions of <opdock/math.hpp> as vectorised loops, each beside its reference from libm.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

namespace opdock::test {

inline constexpr double allowed_ulps = 4;

template <class T>
using Wider = std::conditional_t<std::is_same_v<T, float>, double, long double>;

/// A function of one argument ignores `y`.
template <class T>
struct Function {
  using Loop = void (*)(const T* x, const T* y, T* result, int64_t count);

  std::string name;
  std::vector<Loop> loops;  // one per instruction set of this CPU, the best last
  Wider<T> (*reference)(Wider<T> x, Wider<T> y);
};

template <class T>
std::vector<Function<T>> functions();

/// Infinite for a wrong NaN or a zero of the wrong sign.
template <class T>
double ulps(T got, Wider<T> exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(exact) || std::isnan(got)) return std::isnan(exact) == std::isnan(got) ? 0 : wrong;
  if (std::signbit(got) != std::signbit(exact)) return wrong;
  if (got == static_cast<T>(exact) && (std::isinf(got) || exact == 0)) return 0;
  if (std::isinf(exact) || exact == 0) return wrong;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::scalbn(std::abs(got - exact), Limits::digits - 1 - exponent));
}

}  // namespace opdock::test
