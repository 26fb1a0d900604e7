// Correct element functions that a careless check would blame: kinks, jumps, poles and domains.
#include <opdock/math.hpp>

template <class T>
T relu(T x) {
  return x > 0 ? x : 0;
}
template <class T>
T relu_grad(T x, T dy) {
  return x > 0 ? dy : 0;
}
template <class T>
T rounded_down(T x) {
  return opdock::floor(x);
}
template <class T>
T logit(T x) {
  return opdock::log(x) - opdock::log1p(-x);
}
template <class T>
T logit_grad(T x, T dy) {
  return dy / (x * (1 - x));
}
template <class T>
T area_cosine(T x) {
  return opdock::log(x + opdock::sqrt(x * x - 1));
}
template <class T>
T area_cosine_grad(T x, T dy) {
  return dy / opdock::sqrt(x * x - 1);
}
template <class T>
T tangent(T x) {
  return opdock::sin(x) / opdock::cos(x);
}
template <class T>
T tangent_grad(T x, T dy) {
  return dy / (opdock::cos(x) * opdock::cos(x));
}
template <class T>
T exp_in_float(T x) {
  return opdock::exp(float(x));
}
template <class T>
T exp_in_float_grad(T x, T dy) {
  return opdock::exp(float(x)) * dy;
}
template <class T>
T above_a_third(T a, T b) {
  return a * b > T(0.3333) ? a : b;
}
template <class T>
T exp_minus_one(T x) {
  return opdock::expm1(x);
}
template <class T>
T power(T a, T b) {
  return opdock::pow(a, b);
}
template <class T>
T power_grad_base(T a, T b, T dy) {
  return b * opdock::pow(a, b - 1) * dy;
}
template <class T>
T power_grad_exponent(T a, T b, T dy) {
  return opdock::pow(a, b) * opdock::log(a) * dy;
}
template <class T>
T safe_quotient(T a, T b) {
  return opdock::div(a, b);
}
