#include <opdock/ascend.hpp>

namespace ascend = opdock::ascend;
using ascend::flat;
using opdock::Context, opdock::DynOut, opdock::In, opdock::Out;

static int64_t count_true(Context& ctx, In<bool> mask) {
  if (mask.empty()) return 0;
  const ascend::Tensor count = ascend::temporary<int64_t>(ctx, {1});
  const std::vector<int64_t> axes = {0};
  ascend::run(ctx, "aclnnReduceSum", flat(mask), axes, /*keep_dims=*/true, count.dtype, count);
  return ascend::item<int64_t>(ctx, count);
}

template <class T>
void select_ascend(Context& ctx, In<T> x, In<bool> mask, DynOut<T> y) {
  const Out<T> selected = y.allocate({count_true(ctx, mask)});
  if (selected.empty()) return;
  // aclnnMaskedSelect wants room for every element, and fills the front.
  const ascend::Tensor room = ascend::temporary<T>(ctx, {x.size()});
  ascend::run(ctx, "aclnnMaskedSelect", flat(x), flat(mask), room);
  const ascend::Tensor front(room.data, room.dtype, selected.shape());
  ascend::run(ctx, "aclnnInplaceCopy", selected, front);
}

template <class T>
void select_grad_ascend(Context& ctx, In<bool> mask, In<T> dy, Out<T> dx) {
  if (dx.empty()) return;
  ascend::run(ctx, "aclnnInplaceZero", flat(dx));
  if (!dy.empty()) ascend::run(ctx, "aclnnInplaceMaskedScatter", flat(dx), flat(mask), dy);
}
