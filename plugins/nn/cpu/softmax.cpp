#include "rows.hpp"

namespace nn::cpu {

// A NaN need not win a maximum here: it reaches every result through the sum.
template <class Real>
OPDOCK_INLINE Real larger(Real a, Real b) {
  return a > b ? a : b;
}

template <class Real>
constexpr Real lowest = -std::numeric_limits<Real>::infinity();

/// Each step covers all the rows of a tile, so that short rows fill the vectors too.
template <class Real>
void softmax_rows(int64_t count, int64_t length, const Real* x, Real* y) {
  opdock::vectorized([=] {
    for (int64_t at = 0; at < count; at += length) {
      const Real peak = reduce(
          length, lowest<Real>, [=](int64_t i) { return x[at + i]; },
          [](Real a, Real b) { return larger(a, b); });
      OPDOCK_INDEPENDENT_ITERATIONS
      for (int64_t i = 0; i < length; ++i) y[at + i] = x[at + i] - peak;
    }
    for (int64_t i = 0; i < count; ++i) y[i] = opdock::exp(y[i]);
    for (Real* row = y; row != y + count; row += length) {
      const Real scale = 1 / sum(length, [=](int64_t i) { return row[i]; });
      for (int64_t i = 0; i < length; ++i) row[i] *= scale;
    }
  });
}

template <class Real>
void softmax_grad_rows(int64_t count, int64_t length, const Real* y, const Real* dy, Real* dx) {
  opdock::vectorized([=] {
    for (int64_t at = 0; at < count; at += length) {
      const Real expected = sum(length, [=](int64_t i) { return y[at + i] * dy[at + i]; });
      OPDOCK_INDEPENDENT_ITERATIONS
      for (int64_t i = 0; i < length; ++i) dx[at + i] = y[at + i] * (dy[at + i] - expected);
    }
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
  const int64_t length = layout.length, tile = rows_per_tile(length) * length;
  ctx.parallel_for(layout.outer, rows_per_chunk(length), [&](int64_t begin, int64_t end) {
    RowBuffer<T> x_rows(tile), y_rows(tile);
    for (int64_t at = begin * length; at < end * length; at += tile) {
      const int64_t count = std::min(tile, end * length - at);
      softmax_rows(count, length, x_rows.read(&x[at], count), y_rows.target(&y[at]));
      y_rows.commit(&y[at], count);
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
  const int64_t length = layout.length, tile = rows_per_tile(length) * length;
  ctx.parallel_for(layout.outer, rows_per_chunk(length), [&](int64_t begin, int64_t end) {
    RowBuffer<T> y_rows(tile), dy_rows(tile), dx_rows(tile);
    for (int64_t at = begin * length; at < end * length; at += tile) {
      const int64_t count = std::min(tile, end * length - at);
      softmax_grad_rows(count, length, y_rows.read(&y[at], count), dy_rows.read(&dy[at], count),
                        dx_rows.target(&dx[at]));
      dx_rows.commit(&dx[at], count);
    }
  });
}

}  // namespace nn::cpu
