#include <cmath>

#include "blocks.cuh"

namespace nn::cuda {

// A NaN need not win a maximum here: it reaches every result through the sum.
struct Larger {
  template <class Real>
  __device__ Real operator()(Real a, Real b) const {
    return a > b ? a : b;
  }
};

/// A block takes a row; its later passes find the row in the cache.
template <class T, int size>
__global__ void __launch_bounds__(most_threads) softmax_rows(AroundAxis layout, const T* x, T* y) {
  using Real = Acc<T>;
  for (int64_t row = blockIdx.x; row < layout.outer; row += gridDim.x) {
    const int64_t at = row * layout.length;
    Real peak = -INFINITY, total = 0;
    for_own_columns<size>(layout.length, [&](int64_t column) {
      const auto values = load<size>(x + at + column);
      for (int i = 0; i < size; ++i) peak = Larger()(peak, values[i]);
    });
    peak = reduce_block(peak, Larger());
    for_own_columns<size>(layout.length, [&](int64_t column) {
      const auto values = load<size>(x + at + column);
      for (int i = 0; i < size; ++i) total += opdock::exp(values[i] - peak);
    });
    const Real scale = 1 / sum_block(total);
    for_own_columns<size>(layout.length, [&](int64_t column) {
      auto values = load<size>(x + at + column);
      for (int i = 0; i < size; ++i) values[i] = opdock::exp(values[i] - peak) * scale;
      store(y + at + column, values);
    });
  }
}

template <class T, int size>
__global__ void __launch_bounds__(most_threads)
    softmax_grad_rows(AroundAxis layout, const T* y, const T* dy, T* dx) {
  for (int64_t row = blockIdx.x; row < layout.outer; row += gridDim.x) {
    const int64_t at = row * layout.length;
    Acc<T> expected = 0;
    for_own_columns<size>(layout.length, [&](int64_t column) {
      const auto weights = load<size>(y + at + column), values = load<size>(dy + at + column);
      for (int i = 0; i < size; ++i) expected = opdock::fma(weights[i], values[i], expected);
    });
    expected = sum_block(expected);
    for_own_columns<size>(layout.length, [&](int64_t column) {
      auto weights = load<size>(y + at + column), values = load<size>(dy + at + column);
      for (int i = 0; i < size; ++i) values[i] = weights[i] * (values[i] - expected);
      store(dx + at + column, values);
    });
  }
}

/// Along any axis but the last, a thread takes a column: `body(first, end)`, in steps of `inner`.
template <class Body>
__device__ void for_own_slices(const AroundAxis& layout, const Body& body) {
  for_own_items(layout.outer * layout.inner, [&](int64_t index) {
    const int64_t plane = layout.length * layout.inner;
    const int64_t first = index / layout.inner * plane + index % layout.inner;
    body(first, first + plane);
  });
}

template <class T>
__global__ void softmax_columns(AroundAxis layout, const T* x, T* y) {
  for_own_slices(layout, [&](int64_t first, int64_t end) {
    Acc<T> peak = -INFINITY, total = 0;
    for (int64_t at = first; at < end; at += layout.inner) peak = Larger()(peak, Acc<T>(x[at]));
    for (int64_t at = first; at < end; at += layout.inner) total += opdock::exp(x[at] - peak);
    const Acc<T> scale = 1 / total;
    for (int64_t at = first; at < end; at += layout.inner)
      y[at] = opdock::exp(x[at] - peak) * scale;
  });
}

template <class T>
__global__ void softmax_grad_columns(AroundAxis layout, const T* y, const T* dy, T* dx) {
  for_own_slices(layout, [&](int64_t first, int64_t end) {
    Acc<T> expected = 0;
    for (int64_t at = first; at < end; at += layout.inner) expected += y[at] * dy[at];
    for (int64_t at = first; at < end; at += layout.inner) dx[at] = y[at] * (dy[at] - expected);
  });
}

template <class T>
void softmax(Context& ctx, In<T> x, Out<T> y, int64_t dim) {
  if (x.empty()) return;
  const AroundAxis layout(x.shape(), dim);
  if (layout.inner != 1) {
    launch_for_items(ctx, softmax_columns<T>, layout.outer * layout.inner, layout, x.data(),
                     y.data());
    return;
  }
  with_pack_size<T>(layout.length, [&](auto pack) {
    constexpr int size = decltype(pack)::value;
    launch(ctx, softmax_rows<T, size>, layout.outer, threads_for_row(layout.length / size), layout,
           x.data(), y.data());
  });
}

template <class T>
void softmax_grad(Context& ctx, In<T> y, In<T> dy, Out<T> dx, int64_t dim) {
  if (dx.empty()) return;
  const AroundAxis layout(y.shape(), dim);
  if (layout.inner != 1) {
    launch_for_items(ctx, softmax_grad_columns<T>, layout.outer * layout.inner, layout, y.data(),
                     dy.data(), dx.data());
    return;
  }
  with_pack_size<T>(layout.length, [&](auto pack) {
    constexpr int size = decltype(pack)::value;
    launch(ctx, softmax_grad_rows<T, size>, layout.outer, threads_for_row(layout.length / size),
           layout, y.data(), dy.data(), dx.data());
  });
}

}  // namespace nn::cuda
