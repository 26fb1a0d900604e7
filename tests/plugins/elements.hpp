#pragma once

#include <opdock/math.hpp>

template <class T>
T axpy(T x, T y, T alpha) {
  return alpha * x + y;
}

template <class T>
T axpy_dx(const T& dz, const T& alpha) {
  return alpha * dz;
}

template <class T>
T axpy_dy(T dz, T /*alpha*/) {
  return dz;
}

template <class T>
opdock::Tuple<T, T> sum_and_product(T a, T b) {
  return {a + b, a * b};
}

template <class T>
auto sum_and_product_grad(T a, T b, T dsum, T dproduct) {
  return opdock::Tuple(dsum + b * dproduct, dsum + a * dproduct);
}

namespace powers {

template <class T>
opdock::Tuple<T, T> cube(T x) {
  return {x * x * x, x * x};
}

template <class T>
T cube_grad(T square, T dy) {
  return 3 * square * dy;
}

}  // namespace powers

template <class T>
double nudge(T x, double step) {
  return x + step;
}

template <class T, class U>
U quantize(T x) {
  return opdock::cast<U>(opdock::rint(x));
}

template <class T, class U>
T quantize_grad(U dy) {
  return dy;
}

inline float masked(float x, bool keep, float fill) { return keep ? x : fill; }
inline float masked_grad(bool keep, float dy) { return keep ? dy : 0; }

// The glue finds functions that a macro makes, even by pasting tokens.
#define DEFINE_BINARY(name, operation) \
  template <class T>                   \
  T name(T a, T b) {                   \
    return a operation b;              \
  }
DEFINE_BINARY(plus, +)
DEFINE_BINARY(times, *)

#define DEFINE_PRODUCT_RULE(name)                   \
  template <class T>                                \
  opdock::Tuple<T, T> name##_grad(T a, T b, T dy) { \
    return {b * dy, a * dy};                        \
  }
DEFINE_PRODUCT_RULE(times)

template <class T>
T unchanged(T x) {
  return x;
}
