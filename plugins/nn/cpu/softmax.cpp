#include "rows.hpp"

namespace nn::cpu {

// A NaN need not win a maximum here: it reaches every result through the sum.
template <class Real>
OPDOCK_INLINE Real larger(Real a, Real b) {
  return a > b ? a : b;
}

template <class Real>
constexpr Real lowest = -std::numeric_limits<Real>::infinity();

template <class Real>
void softmax_row(int64_t length, const Real* x, Real* y) {
  opdock::vectorized([=] {
    const Real peak = reduce(
        length, lowest<Real>, [=](int64_t i) { return x[i]; },
        [](Real a, Real b) { return larger(a, b); });
    for (int64_t i = 0; i < length; ++i) y[i] = opdock::exp(x[i] - peak);
    const Real scale = 1 / sum(length, [=](int64_t i) { return y[i]; });
    for (int64_t i = 0; i < length; ++i) y[i] *= scale;
  });
}

template <class Real>
void softmax_grad_row(int64_t length, const Real* y, const Real* dy, Real* dx) {
  opdock::vectorized([=] {
    const Real expected = sum(length, [=](int64_t i) { return y[i] * dy[i]; });
    for (int64_t i = 0; i < length; ++i) dx[i] = y[i] * (dy[i] - expected);
  });
}

// Along any axis but the last, neighbouring columns are the lanes of a vector.
inline constexpr int64_t strip_width = 256;

/// `length` rows of `width` elements, `stride` apart, from the element `first`.
struct Strip {
  int64_t first, length, width, stride;

  int64_t row(int64_t index) const { return first + index * stride; }
};

template <class Body>
void for_each_strip(Context& ctx, const AroundAxis& layout, const Body& body) {
  const int64_t across = divide_up(layout.inner, strip_width);
  const int64_t grain = rows_per_chunk(layout.length * std::min(layout.inner, strip_width));
  ctx.parallel_for(layout.outer * across, grain, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t column = index % across * strip_width;
      const Strip strip{index / across * layout.length * layout.inner + column, layout.length,
                        std::min(strip_width, layout.inner - column), layout.inner};
      body(strip);
    }
  });
}

template <class T>
void softmax_strip(Strip strip, const T* x, T* y) {
  using Real = Acc<T>;
  opdock::vectorized([=] {
    Real peaks[strip_width], scales[strip_width];
    double totals[strip_width];
    std::fill_n(peaks, strip.width, lowest<Real>);
    std::fill_n(totals, strip.width, 0);
    for (int64_t row = 0; row < strip.length; ++row) {
      const T* from = x + strip.row(row);
      for (int64_t i = 0; i < strip.width; ++i) peaks[i] = larger<Real>(peaks[i], from[i]);
    }
    for (int64_t row = 0; row < strip.length; ++row) {
      const T* from = x + strip.row(row);
      for (int64_t i = 0; i < strip.width; ++i) totals[i] += opdock::exp(from[i] - peaks[i]);
    }
    for (int64_t i = 0; i < strip.width; ++i) scales[i] = 1 / Real(totals[i]);
    for (int64_t row = 0; row < strip.length; ++row) {
      const T* from = x + strip.row(row);
      T* to = y + strip.row(row);
      for (int64_t i = 0; i < strip.width; ++i) to[i] = opdock::exp(from[i] - peaks[i]) * scales[i];
    }
  });
}

template <class T>
void softmax_grad_strip(Strip strip, const T* y, const T* dy, T* dx) {
  opdock::vectorized([=] {
    double totals[strip_width];
    std::fill_n(totals, strip.width, 0);
    for (int64_t row = 0; row < strip.length; ++row) {
      const int64_t at = strip.row(row);
      for (int64_t i = 0; i < strip.width; ++i) totals[i] += y[at + i] * dy[at + i];
    }
    for (int64_t row = 0; row < strip.length; ++row) {
      const int64_t at = strip.row(row);
      for (int64_t i = 0; i < strip.width; ++i) {
        dx[at + i] = y[at + i] * (dy[at + i] - Acc<T>(totals[i]));
      }
    }
  });
}

template <class T>
void softmax(Context& ctx, In<T> x, Out<T> y, int64_t dim) {
  if (x.empty()) return;
  const AroundAxis layout(x.shape(), dim);
  if (layout.inner != 1) {
    return for_each_strip(ctx, layout,
                          [&](Strip strip) { softmax_strip(strip, x.data(), y.data()); });
  }
  const int64_t length = layout.length;
  ctx.parallel_for(layout.outer, rows_per_chunk(length), [&](int64_t begin, int64_t end) {
    RowBuffer<T> x_row(length), y_row(length);
    for (int64_t at = begin * length; at < end * length; at += length) {
      softmax_row(length, x_row.read(&x[at], length), y_row.target(&y[at]));
      y_row.commit(&y[at], length);
    }
  });
}

template <class T>
void softmax_grad(Context& ctx, In<T> y, In<T> dy, Out<T> dx, int64_t dim) {
  if (dx.empty()) return;
  const AroundAxis layout(y.shape(), dim);
  if (layout.inner != 1) {
    return for_each_strip(ctx, layout, [&](Strip strip) {
      softmax_grad_strip(strip, y.data(), dy.data(), dx.data());
    });
  }
  const int64_t length = layout.length;
  ctx.parallel_for(layout.outer, rows_per_chunk(length), [&](int64_t begin, int64_t end) {
    RowBuffer<T> y_row(length), dy_row(length), dx_row(length);
    for (int64_t at = begin * length; at < end * length; at += length) {
      softmax_grad_row(length, y_row.read(&y[at], length), dy_row.read(&dy[at], length),
                       dx_row.target(&dx[at]));
      dx_row.commit(&dx[at], length);
    }
  });
}

}  // namespace nn::cpu
