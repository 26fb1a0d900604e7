#include "counter.hpp"

template <class T>
void count_calls_grad(opdock::Context& /*ctx*/, Counter<T>& counter, opdock::In<T> dy,
                      opdock::Out<T> dx, int64_t /*start*/) {
  counter.scale(dy, dx);
}
