#pragma once

#include <opdock/span.hpp>

#include <cmath>
#include <cstdint>
#include <string_view>

template <class T>
T polynomial(T x, opdock::Span<double> coefficients, opdock::Span<int64_t> offsets, int64_t times,
             bool negate, std::string_view finish) {
  T y = 0;
  for (const double coefficient : coefficients) y = y * x + T(coefficient);
  for (const int64_t offset : offsets) y += T(offset);
  y *= T(negate ? -times : times);
  return finish == "abs" ? std::abs(y) : y;
}
