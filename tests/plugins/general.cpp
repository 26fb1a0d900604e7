#include <opdock/kernel.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

using opdock::Acc;
using opdock::Context;
using opdock::In;
using opdock::List;
using opdock::Out;

template <class T>
void row_scale(Context& ctx, In<T> x, In<T> weight, In<T> bias, Out<T> y, Out<Acc<T>> sums,
               double gain) {
  const int64_t width = ctx.dim("D");
  ctx.parallel_for(ctx.dim("B"), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const T* values = x.data() + row * width;
      sums[row] = std::accumulate(values, values + width, Acc<T>(0));
      for (int64_t column = 0; column < width; ++column) {
        y[row * width + column] = Acc<T>(gain) * values[column] * sums[row] * weight[column] +
                                  (bias ? Acc<T>(bias[column]) : 0);
      }
    }
  });
}

template <class T>
void row_scale_grad(Context& ctx, const In<T>& x, const In<T>& weight, const In<Acc<T>>& sums,
                    const In<T>& dy, Out<T>& dx, Out<T>& dweight, Out<T>& dbias, double gain) {
  const int64_t width = x.dim(-1);
  auto* weight_sums = ctx.workspace<Acc<T>>(2 * width);
  Acc<T>* bias_sums = weight_sums + width;
  std::fill_n(weight_sums, 2 * width, 0);
  for (int64_t row = 0; row < sums.size(); ++row) {
    Acc<T> through_sum = 0;
    for (int64_t column = 0, at = row * width; column < width; ++column, ++at) {
      through_sum += dy[at] * x[at] * weight[column];
      weight_sums[column] += Acc<T>(gain) * dy[at] * x[at] * sums[row];
      bias_sums[column] += dy[at];
    }
    for (int64_t column = 0, at = row * width; dx && column < width; ++column, ++at) {
      dx[at] = Acc<T>(gain) * (dy[at] * sums[row] * weight[column] + through_sum);
    }
  }
  if (dweight) std::copy_n(weight_sums, width, dweight.begin());
  if (dbias) std::copy_n(bias_sums, width, dbias.begin());
}

template <class T>
void swap_pairs(Context& ctx, In<T> x, Out<T> y) {
  ctx.parallel_for(x.size(), 4096, [=](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) y[at] = x[at ^ 1];
  });
}

namespace {

void halves(Context& /*ctx*/, In<float> x, Out<float> front, Out<float> back) {
  std::copy_n(x.begin(), front.size(), front.begin());
  std::copy(x.begin() + front.size(), x.end(), back.begin());
}

void halves_grad(Context& /*ctx*/, In<float> dfront, In<float> dback, Out<float> dx) {
  std::copy(dback.begin(), dback.end(), std::copy(dfront.begin(), dfront.end(), dx.begin()));
}

}  // namespace

template <class T>
void positives(Context& /*ctx*/, In<T> x, opdock::DynOut<T> values,
               opdock::DynOut<int64_t>& positions) {
  std::vector<int64_t> found;
  for (int64_t at = 0; at < x.size(); ++at) {
    if (x[at] > 0) found.push_back(at);
  }
  const Out<T> kept = values.allocate({found.size()});
  std::transform(found.begin(), found.end(), kept.begin(), [&](int64_t at) { return x[at]; });
  std::copy(found.begin(), found.end(), positions.allocate({kept.size(), 1}).begin());
}

template <class T>
void positives_grad(Context& /*ctx*/, In<int64_t> positions, In<T> dvalues, Out<T> dx) {
  std::fill(dx.begin(), dx.end(), 0);
  for (int64_t at = 0; at < positions.size(); ++at) dx[positions[at]] = dvalues[at];
}

template <class T>
void scale_each(Context& /*ctx*/, List<In<T>> xs, List<Out<T>> ys, opdock::Span<double> factors) {
  int64_t index = 0;
  for (auto& y : ys) {
    const In<T> x = xs[index];
    const T factor = index < factors.size() ? T(factors[index]) : 1;
    for (int64_t at = 0; at < y.size(); ++at) y[at] = factor * x[at];
    ++index;
  }
}

void descend(Context& /*ctx*/, List<opdock::InOut<float>> weights, List<In<float>> slopes,
             opdock::InOut<int64_t> steps, double rate) {
  for (int64_t index = 0; index < weights.size(); ++index) {
    const opdock::InOut<float> weight = weights[index];
    const In<float> slope = slopes[index];
    for (int64_t at = 0; at < weight.size(); ++at) weight[at] -= float(rate) * slope[at];
  }
  ++steps[0];
}

void describe(Context& /*ctx*/, Out<int64_t> y, int64_t count, bool flag, std::string_view text,
              opdock::Span<int64_t> sizes, OpdockDType kind) {
  y[0] = count;
  y[1] = flag ? 1 : 0;
  y[2] = int64_t(text.size());
  y[3] = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  y[4] = kind.bits;
}
