// Element functions with one mistake each, for `opdock check` to find.
#include <opdock/math.hpp>

template <class T>
T square(T x) {
  return x * x;
}
template <class T>
T square_grad(T x, T dy) {
  return 2 * x * dy;
}
template <class T>
T magnitude_twice(T x) {
  return 2 * opdock::abs(x);
}
template <class T>
T square_by_logarithm(T x) {
  return opdock::exp(2 * opdock::log(x));
}
template <class T>
T half_square_grad(T x, T dy) {
  return x * dy;
}
template <class T>
T square_grad_without_cotangent(T x, T /*dy*/) {
  return 2 * x;
}
template <class T>
T nearly_square_grad(T x, T dy) {
  return T(2.02) * x * dy;
}
template <class T>
T scaled(T x, T factor) {
  return factor * x;
}
template <class T>
T scaled_grad_without_factor(T /*x*/, T dy, T /*factor*/) {
  return dy;
}
template <class T>
T quotient(T a, T b) {
  return a / b;
}
template <class T>
T quotient_unless_zero(T a, T b) {
  return b == 0 ? 0 : a / b;
}
