#include "counter.hpp"

template <class T>
void count_calls(opdock::Context& /*ctx*/, Counter<T>& counter, opdock::In<T> x, opdock::Out<T> y,
                 int64_t /*start*/) {
  counter.scale(x, y);
}
