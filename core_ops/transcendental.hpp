#pragma once

#include <opdock/math.hpp>

template <class T>
T exponential(T x) {
  return opdock::exp(x);
}

template <class T>
T logarithm(T x) {
  return opdock::log(x);
}

template <class T>
T square_root(T x) {
  return opdock::sqrt(x);
}

template <class T>
T square_root_grad(T y, T dy) {
  return dy / (2 * y);
}

template <class T>
T inverse_root(T x) {
  return opdock::rsqrt(x);
}

template <class T>
T inverse_root_grad(T y, T dy) {
  return T(-0.5) * dy * y * y * y;
}

template <class T>
T hyperbolic_tangent(T x) {
  return opdock::tanh(x);
}

template <class T>
T hyperbolic_tangent_grad(T y, T dy) {
  return (1 - y * y) * dy;
}

template <class T>
T logistic(T x) {
  return opdock::sigmoid(x);
}

template <class T>
T logistic_grad(T y, T dy) {
  return y * (1 - y) * dy;
}
