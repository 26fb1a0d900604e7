template <class T>
T bend(T x, T gain) {
  return gain * x - 3;
}

template <class T>
T bend_grad(T, T dy, T gain) {
  return gain * dy;
}

template <class T>
T blend(T a, T b) {
  return a - b * b;
}

template <class T>
T blend_grad_a(T, T, T dy) {
  return dy;
}

template <class T>
T blend_grad_b(T, T b, T dy) {
  return -2 * b * dy;
}
