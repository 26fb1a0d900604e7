#pragma once

#include <opdock/math.hpp>

template <class T>
T maximum(T a, T b) {
  return opdock::max(a, b);
}

template <class T>
T minimum(T a, T b) {
  return opdock::min(a, b);
}

/// The gradient of `a` in a maximum, and of `b` in a minimum. With a NaN, both inputs get `dy`.
template <class T>
T share_unless_less(T a, T b, T dy) {
  const T share = a == b ? dy * T(0.5) : dy;
  return a < b ? 0 : share;
}

template <class T>
T share_unless_greater(T a, T b, T dy) {
  return share_unless_less(b, a, dy);
}
