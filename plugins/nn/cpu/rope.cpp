#include "rows.hpp"

namespace nn::cpu {

/// Turns `rows` rows of `2 * pairs` elements, each by its own row of `cos` and `sin`.
template <class Real>
void rotate_rows(int64_t rows, int64_t pairs, const Real* x, const Real* cos, const Real* sin,
                 Real* y, bool interleaved, Real direction) {
  opdock::vectorized([=] {
    const auto rotate = [=](int64_t first, int64_t second, int64_t angle) {
      const Real a = x[first], b = x[second], cosine = cos[angle], sine = sin[angle] * direction;
      y[first] = a * cosine - b * sine;
      y[second] = b * cosine + a * sine;
    };
    if (interleaved) {
      for (int64_t i = 0; i < rows * pairs; ++i) rotate(2 * i, 2 * i + 1, i);
      return;
    }
    for (int64_t start = 0; start < rows * pairs; start += pairs) {
      OPDOCK_INDEPENDENT_ITERATIONS
      for (int64_t i = 0; i < pairs; ++i) rotate(2 * start + i, 2 * start + pairs + i, start + i);
    }
  });
}

template <class T>
void rope(Context& ctx, In<T> x, In<T> cos, In<T> sin, Out<T> y, bool interleaved, bool conjugate) {
  if (x.empty()) return;
  const int64_t positions = x.dim(-2), width = x.dim(-1), pairs = width / 2;
  const int64_t tile_rows = rows_per_tile(width);
  ctx.parallel_for(x.size() / width, rows_per_chunk(width), [&](int64_t begin, int64_t end) {
    RowBuffer<T> x_rows(tile_rows * width), y_rows(tile_rows * width);
    RowBuffer<T> cos_rows(tile_rows * pairs), sin_rows(tile_rows * pairs);
    for (int64_t row = begin; row < end;) {
      const int64_t position = row % positions;
      const int64_t rows = std::min({tile_rows, end - row, positions - position});
      rotate_rows<Acc<T>>(rows, pairs, x_rows.read(&x[row * width], rows * width),
                          cos_rows.read(&cos[position * pairs], rows * pairs),
                          sin_rows.read(&sin[position * pairs], rows * pairs),
                          y_rows.target(&y[row * width]), interleaved, conjugate ? -1 : 1);
      y_rows.commit(&y[row * width], rows * width);
      row += rows;
    }
  });
}

}  // namespace nn::cpu
