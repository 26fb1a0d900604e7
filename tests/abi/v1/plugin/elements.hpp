template <class T>
T cube(T x, T scale) {
  return scale * x * x * x;
}

template <class T>
T cube_grad(T x, T dy, T scale) {
  return 3 * scale * x * x * dy;
}
