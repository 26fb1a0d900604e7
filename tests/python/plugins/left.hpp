template <class T>
T bend(T x, T gain) {
  return gain * x * x + x;
}

template <class T>
T bend_grad(T x, T dy, T gain) {
  return (2 * gain * x + 1) * dy;
}

template <class T>
T blend(T a, T b) {
  return a * b + a;
}

template <class T>
T blend_grad_a(T, T b, T dy) {
  return (b + 1) * dy;
}

template <class T>
T blend_grad_b(T a, T, T dy) {
  return a * dy;
}
