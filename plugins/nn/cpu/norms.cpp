// RmsNorm and LayerNorm.
#include "rows.hpp"

namespace nn::cpu {

template <class Real>
struct Moments {
  Real mean, rstd;
};

template <class Real>
void normalize_row(int64_t width, const Real* x, const Real* weight, const Real* bias, Real* y,
                   Real* mean_out, Real* rstd_out, Real eps) {
  opdock::vectorized([=] {
    Real mean = 0;
    if (mean_out) *mean_out = mean = sum(width, [=](int64_t i) { return x[i]; }) / Real(width);
    const Real squares = sum(width, [=](int64_t i) { return (x[i] - mean) * (x[i] - mean); });
    const Real rstd = *rstd_out = opdock::rsqrt(squares / Real(width) + eps);
    if (bias) {
      for (int64_t i = 0; i < width; ++i) y[i] = (x[i] - mean) * rstd * weight[i] + bias[i];
    } else {
      for (int64_t i = 0; i < width; ++i) y[i] = (x[i] - mean) * rstd * weight[i];
    }
  });
}

template <class Real>
void input_gradient_row(int64_t width, const Real* x, const Real* weight, const Real* dy, Real* dx,
                        Moments<Real> moments, bool centred) {
  opdock::vectorized([=] {
    const auto scaled = [=](int64_t i) { return dy[i] * weight[i]; };
    const auto normal = [=](int64_t i) { return (x[i] - moments.mean) * moments.rstd; };
    const Real shift = centred ? sum(width, scaled) / Real(width) : 0;
    const Real slope = sum(width, [=](int64_t i) { return scaled(i) * normal(i); }) / Real(width);
    for (int64_t i = 0; i < width; ++i)
      dx[i] = (scaled(i) - shift - normal(i) * slope) * moments.rstd;
  });
}

template <class Real>
void add_weight_gradient(int64_t width, const Real* x, const Real* dy, Moments<Real> moments,
                         Real* total) {
  opdock::vectorized([=] {
    for (int64_t i = 0; i < width; ++i) total[i] += dy[i] * ((x[i] - moments.mean) * moments.rstd);
  });
}

template <class Real>
void add_row(int64_t width, const Real* row, Real* total) {
  opdock::vectorized([=] {
    for (int64_t i = 0; i < width; ++i) total[i] += row[i];
  });
}

/// An absent weight reads as ones.
template <class T>
const Acc<T>* read_weight(Context& ctx, RowBuffer<T>& buffer, const T* weight, int64_t width) {
  if (weight) return buffer.read(weight, width);
  auto* ones = ctx.workspace<Acc<T>>(width);
  std::fill_n(ones, width, 1);
  return ones;
}

/// A gradient that sums over the rows. Each chunk of rows has a total of its own, and the totals
/// are added in order, so the threads' timing changes nothing.
template <class T>
class ColumnSums {
 public:
  ColumnSums(Context& ctx, T* result, int64_t chunks, int64_t width)
      : result_(result),
        chunks_(std::max<int64_t>(chunks, 1)),
        width_(width),
        totals_(result ? ctx.workspace<Acc<T>>(chunks_ * width) : nullptr) {
    if (chunks == 0) start(0);
  }

  /// The chunk's total, zeroed; null when the gradient is not needed.
  Acc<T>* start(int64_t chunk) {
    return result_ ? std::fill_n(totals_ + chunk * width_, width_, 0) - width_ : nullptr;
  }

  void finish() {
    if (!result_) return;
    for (int64_t chunk = 1; chunk < chunks_; ++chunk) {
      add_row(width_, totals_ + chunk * width_, totals_);
    }
    if constexpr (std::is_same_v<T, Acc<T>>) {
      std::copy_n(totals_, width_, result_);
    } else {
      opdock::narrow(totals_, result_, width_);
    }
  }

 private:
  T* result_;
  int64_t chunks_, width_;
  Acc<T>* totals_;
};

template <class T>
void run(Context& ctx, const NormForward<T>& norm) {
  const int64_t width = norm.width;
  RowBuffer<T> weight_buffer(width), bias_buffer(width);
  const Acc<T>* weight = read_weight(ctx, weight_buffer, norm.weight, width);
  const Acc<T>* bias = norm.bias ? bias_buffer.read(norm.bias, width) : nullptr;
  ctx.parallel_for(norm.rows, rows_per_chunk(width), [&](int64_t begin, int64_t end) {
    RowBuffer<T> x(width), y(width);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t at = row * width;
      normalize_row(width, x.read(norm.x + at, width), weight, bias, y.target(norm.y + at),
                    norm.mean ? norm.mean + row : nullptr, norm.rstd + row, norm.eps);
      y.commit(norm.y + at, width);
    }
  });
}

template <class T>
void run(Context& ctx, const NormBackward<T>& norm) {
  constexpr int64_t most_chunks = 64;
  const int64_t width = norm.width;
  const int64_t grain = std::max(rows_per_chunk(width), divide_up(norm.rows, most_chunks));
  const int64_t chunks = divide_up(norm.rows, grain);
  ColumnSums<T> dweight(ctx, norm.dweight, chunks, width), dbias(ctx, norm.dbias, chunks, width);
  RowBuffer<T> weight_buffer(width);
  const Acc<T>* weight = read_weight(ctx, weight_buffer, norm.weight, width);
  ctx.parallel_for(norm.rows, grain, [&](int64_t begin, int64_t end) {
    RowBuffer<T> x_buffer(width), dy_buffer(width), dx(width);
    Acc<T>* weight_total = dweight.start(begin / grain);
    Acc<T>* bias_total = dbias.start(begin / grain);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t at = row * width;
      const Acc<T>* x = x_buffer.read(norm.x + at, width);
      const Acc<T>* dy = dy_buffer.read(norm.dy + at, width);
      const Moments<Acc<T>> moments{norm.mean ? norm.mean[row] : 0, norm.rstd[row]};
      if (norm.dx) {
        input_gradient_row(width, x, weight, dy, dx.target(norm.dx + at), moments,
                           norm.mean != nullptr);
        dx.commit(norm.dx + at, width);
      }
      if (weight_total) add_weight_gradient(width, x, dy, moments, weight_total);
      if (bias_total) add_row(width, dy, bias_total);
    }
  });
  dweight.finish();
  dbias.finish();
}

template <class T>
void rms_norm(Context& ctx, In<T> x, In<T> weight, Out<T> y, Out<Acc<T>> rstd, double eps) {
  run(ctx, NormForward<T>{rstd.size(), x.dim(-1), x.data(), weight.data(), nullptr, y.data(),
                          nullptr, rstd.data(), Acc<T>(eps)});
}

template <class T>
void rms_norm_grad(Context& ctx, In<T> x, In<T> weight, In<Acc<T>> rstd, In<T> dy, Out<T> dx,
                   Out<T> dweight, double /*eps*/) {
  run(ctx, NormBackward<T>{rstd.size(), x.dim(-1), x.data(), weight.data(), dy.data(), nullptr,
                           rstd.data(), dx.data(), dweight.data(), nullptr});
}

template <class T>
void layer_norm(Context& ctx, In<T> x, In<T> weight, In<T> bias, Out<Acc<T>> mean, Out<Acc<T>> rstd,
                Out<T> y, double eps) {
  run(ctx, NormForward<T>{rstd.size(), x.dim(-1), x.data(), weight.data(), bias.data(), y.data(),
                          mean.data(), rstd.data(), Acc<T>(eps)});
}

template <class T>
void layer_norm_grad(Context& ctx, In<T> x, In<T> weight, In<Acc<T>> mean, In<Acc<T>> rstd,
                     In<T> dy, Out<T> dx, Out<T> dweight, Out<T> dbias, double /*eps*/) {
  run(ctx, NormBackward<T>{rstd.size(), x.dim(-1), x.data(), weight.data(), dy.data(), mean.data(),
                           rstd.data(), dx.data(), dweight.data(), dbias.data()});
}

}  // namespace nn::cpu
