#include <opdock/kernel.hpp>

using opdock::Context, opdock::In, opdock::Out;

template <class T>
void average_rows(Context& ctx, In<T> from, Out<T> to, opdock::Acc<T> decay, bool reversed) {
  const int64_t width = ctx.dim("D");
  ctx.parallel_for(ctx.dim("B"), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      opdock::Acc<T> average = 0;
      for (int64_t step = 0; step < width; ++step) {
        const int64_t at = row * width + (reversed ? width - 1 - step : step);
        average = decay * average + (1 - decay) * from[at];
        to[at] = average;
      }
    }
  });
}

// The context, the inputs, the outputs, then the attributes.
template <class T>
void ema(Context& ctx, In<T> x, Out<T> y, double decay) {
  average_rows(ctx, x, y, decay, /*reversed=*/false);
}

// The context, the `saved` tensors, the cotangents, the gradients, then the attributes.
template <class T>
void ema_grad(Context& ctx, In<T> dy, Out<T> dx, double decay) {
  average_rows(ctx, dy, dx, decay, /*reversed=*/true);
}
