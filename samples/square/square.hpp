template <class T>
T square(T x) {
  return x * x;
}

template <class T>
T square_grad(T x, T dy) {
  return 2 * x * dy;
}
