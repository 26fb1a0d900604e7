#pragma once

template <class T>
T cube(T x) {
  return x * x * x;
}

template <class T>
T cube_grad(T x, T dy) {
  return 3 * x * x * dy;
}

template <class T>
T scale(T x, T by) {
  return x * by;
}

template <class T>
T square(T x) {
  return x * x;
}
