#include <opdock/math.hpp>

// The inputs, then the attributes.
template <class T>
T snake(T x, T alpha) {
  const T sine = opdock::sin(alpha * x);
  return x + sine * sine / alpha;
}

// The inputs, the output's cotangent, then the attributes.
template <class T>
T snake_grad(T x, T dy, T alpha) {
  return (1 + opdock::sin(2 * alpha * x)) * dy;
}
