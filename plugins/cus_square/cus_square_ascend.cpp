#include <opdock/ascend.hpp>

namespace ascend = opdock::ascend;

template <class T>
void square_ascend(opdock::Context& ctx, opdock::In<T> x, opdock::Out<T> y) {
  ascend::elementwise(ctx, "aclnnMul", x, x, y);
}

// Halves compute in float and round once, as on the other devices.
template <class T>
void square_grad_ascend(opdock::Context& ctx, opdock::In<T> x, opdock::In<T> dy,
                        opdock::Out<T> dx) {
  using Wide = opdock::Acc<T>;
  const ascend::Tensor product = ascend::temporary<Wide>(ctx, dx.shape());
  ascend::elementwise(ctx, "aclnnMuls", ascend::cast<Wide>(ctx, x), ascend::Scalar(2), product);
  ascend::elementwise(ctx, "aclnnMul", product, ascend::cast<Wide>(ctx, dy), product);
  ascend::elementwise(ctx, "aclnnInplaceCopy", dx, product);
}
