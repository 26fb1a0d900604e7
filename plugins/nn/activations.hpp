#pragma once

#include <opdock/math.hpp>

#include <string_view>

template <class T>
T swiglu(T gate, T up) {
  return gate * opdock::sigmoid(gate) * up;
}

template <class T>
opdock::Tuple<T, T> swiglu_grad(T gate, T up, T dy) {
  const T open = opdock::sigmoid(gate);
  return {dy * up * open * (1 + gate * (1 - open)), dy * gate * open};
}

/// The standard normal distribution function. erfc keeps the left tail accurate.
template <class T>
T normal_cdf(T x) {
  return T(0.5) * opdock::erfc(x * T(-0.70710678118654752));
}

// 0.5 * (1 + tanh(u)) is sigmoid(2u), and 2u = x * (linear + cubic * x^2).
inline constexpr double gelu_linear = 1.5957691216057308;
inline constexpr double gelu_cubic = gelu_linear * 0.044715;

template <class T>
T approximate_normal_cdf(T x) {
  return opdock::sigmoid(x * opdock::fma(x * x, T(gelu_cubic), T(gelu_linear)));
}

template <class T>
T gelu(T x, std::string_view approximate) {
  return x * (approximate == "tanh" ? approximate_normal_cdf(x) : normal_cdf(x));
}

template <class T>
T gelu_grad(T x, T dy, std::string_view approximate) {
  if (approximate == "tanh") {
    const T cdf = approximate_normal_cdf(x);
    const T density = cdf * (1 - cdf) * opdock::fma(x * x, T(3 * gelu_cubic), T(gelu_linear));
    return dy * opdock::fma(x, density, cdf);
  }
  const T density = T(0.39894228040143268) * opdock::exp(T(-0.5) * x * x);
  return dy * opdock::fma(x, density, normal_cdf(x));
}
