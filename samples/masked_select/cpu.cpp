#include <opdock/kernel.hpp>

#include <algorithm>

using opdock::Context, opdock::DynOut, opdock::In, opdock::Out;

template <class T>
void select_cpu(Context& /*ctx*/, In<T> x, In<bool> mask, DynOut<T> y) {
  const Out<T> selected = y.allocate({std::count(mask.begin(), mask.end(), true)});
  for (int64_t at = 0, next = 0; at < x.size(); ++at) {
    if (mask[at]) selected[next++] = x[at];
  }
}

template <class T>
void select_grad_cpu(Context& /*ctx*/, In<bool> mask, In<T> dy, Out<T> dx) {
  for (int64_t at = 0, next = 0; at < dx.size(); ++at) dx[at] = mask[at] ? dy[next++] : T(0);
}
