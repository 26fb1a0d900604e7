#include <opdock/kernel.hpp>

#include <algorithm>
#include <numeric>

using opdock::Context, opdock::In, opdock::Out;

struct Start {
  Start(Context& /*ctx*/, int64_t start) : value(float(start)) {}
  float value;
};

void row_sums(Context& ctx, Start& start, In<float> x, Out<float> y, int64_t /*start*/) {
  const int64_t width = ctx.dim("D");
  ctx.parallel_for(y.size(), 1, [&](int64_t row, int64_t /*end*/) {
    y[row] = std::accumulate(&x[row * width], &x[row * width] + width, start.value);
    if (y[row] < 0) throw std::invalid_argument("a sum is negative");
  });
}

void positives(Context& ctx, opdock::List<In<float>> xs, opdock::DynOut<float> y) {
  int64_t capacity = 0;
  for (const In<float>& x : xs) capacity += x.size();
  float* const found = ctx.workspace<float>(capacity);
  float* end = found;
  for (const In<float>& x : xs) {
    end = std::copy_if(x.begin(), x.end(), end, [](float value) { return value > 0; });
  }
  std::copy(found, end, y.allocate({end - found}).begin());
}

void reversed(const opdock::Meta& x, opdock::MetaOut& y) {
  y.set_shape(x.shape()).set_strides({-x.stride(0)}).set_offset((x.size() - 1) * x.stride(0));
}
