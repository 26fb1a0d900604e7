#include <opdock/ascend.hpp>

namespace ascend = opdock::ascend;

template <class T>
void square_ascend(opdock::Context& ctx, opdock::In<T> x, opdock::Out<T> y) {
  ascend::elementwise(ctx, "aclnnMul", x, x, y);
}

template <class T>
void square_grad_ascend(opdock::Context& ctx, opdock::In<T> x, opdock::In<T> dy,
                        opdock::Out<T> dx) {
  ascend::compose(
      ctx, dx, [](auto x, auto dy) { return 2 * x * dy; }, x, dy);
}
