// The core ops that sum or reduce, on Ascend.
#include <opdock/ascend.hpp>

#include <limits>

using namespace opdock::ascend;
using opdock::Context;
using opdock::Span;

namespace {

/// One bit per axis.
using Axes = std::uint32_t;

enum class Reduction { sum, max };

Axes listed_axes(Span<std::int64_t> axes, int rank) {
  Axes listed = axes.empty() || rank == 0 ? ~Axes{0} : 0;
  for (const std::int64_t axis : axes) {
    if (rank > 0) listed |= Axes{1} << (axis + rank) % rank;
  }
  return listed;
}

/// Reduced axes keep size 1. Neighbours of one kind merge, and when more remain than aclnn takes,
/// the outer ones wait for another pass.
Value reduced(const Value& x, Axes axes, Reduction reduction) {
  constexpr int slots = acl::max_rank;
  Tensor result = x.tensor;
  std::int64_t before[slots], after[slots];
  std::vector<std::int64_t> reduced_slots;  // counted from the end
  int first = slots;
  bool is_reducing = false;
  for (int axis = x.tensor.rank - 1; axis >= 0; --axis) {
    const std::int64_t size = x.tensor.dims[axis];
    if (size == 1) continue;
    const bool has_room = first > 1 || (first == 1 && is_reducing);
    const bool reduces = has_room && (axes >> axis & 1) != 0;
    if (first == slots || reduces != is_reducing) {
      --first;
      before[first] = after[first] = 1;
      if (reduces) reduced_slots.push_back(first - slots);
    }
    is_reducing = reduces;
    before[first] *= size;
    if (reduces) result.dims[axis] = 1;
    after[first] *= result.dims[axis];
  }
  if (reduced_slots.empty()) return x;  // to aclnn, no axes would mean all

  result = x.launcher.temporary(x.dtype(), result.shape());
  const Tensor input(x.tensor.data, x.dtype(), {before + first, slots - first});
  const Tensor output(result.data, x.dtype(), {after + first, slots - first});
  const Span list(reduced_slots.data(), static_cast<std::int64_t>(reduced_slots.size()));
  if (reduction == Reduction::sum) {
    x.launcher.run("aclnnReduceSum", input, list, true, x.dtype(), output);
  } else {
    x.launcher.run("aclnnAmax", input, list, true, output);
  }
  return reduced({x.launcher, result}, axes, reduction);
}

/// `y` may lack the axes of size 1 that `result` has.
void store_reduced(const Tensor& y, const Value& result) {
  store(Tensor(y.data, y.dtype, result.tensor.shape()), result);
}

void fill(const Context& context, const Tensor& y, Scalar value) {
  elementwise(context, "aclnnInplaceFillScalar", y, value);
}

void sum_over(const Context& context, const Tensor& x, Axes axes, const Tensor& y) {
  if (x.size() == 0) return fill(context, y, Scalar(0));
  KernelLauncher launcher(context);
  store_reduced(y, reduced(widened(launcher, x), axes, Reduction::sum));
}

void mean_over(const Context& context, const Tensor& x, Axes axes, const Tensor& y) {
  if (x.size() == 0) return fill(context, y, Scalar(std::numeric_limits<float>::quiet_NaN()));
  KernelLauncher launcher(context);
  store_reduced(y, reduced(widened(launcher, x), axes, Reduction::sum) / (x.size() / y.size()));
}

void max_over(const Context& context, const Tensor& x, Axes axes, const Tensor& y) {
  if (x.size() == 0) {
    return fill(context, y,
                is_float(y.dtype) ? Scalar(-std::numeric_limits<float>::infinity())
                                  : Scalar(lowest_integer(y.dtype)));
  }
  KernelLauncher launcher(context);
  const Value input{launcher, x};
  const Value largest = reduced(input, axes, Reduction::max);
  if (!is_float(x.dtype)) return store_reduced(y, largest);
  // aclnn does not promise that a NaN wins.
  const Value has_nan = reduced(is_nan(input), axes, Reduction::max);
  store_reduced(y, where(has_nan, std::numeric_limits<double>::quiet_NaN(), largest));
}

/// aclnnSum lacks most dtypes and aclnnAddN is new in 9.x, so this adds one term at a time. It
/// holds two temporaries at most, however many terms there are.
void add_all(const Context& context, const std::vector<Tensor>& terms, const Tensor& y) {
  KernelLauncher launcher(context);
  const DataType dtype = wide_type(y.dtype);
  const bool widens = dtype != y.dtype;
  const Tensor sum = widens ? launcher.temporary(dtype, y.shape()) : y;
  const Tensor wide_term = widens ? launcher.temporary(dtype, y.shape()) : Tensor();
  store(sum, {launcher, terms[0]});
  for (std::size_t i = 1; i < terms.size(); ++i) {
    if (widens) store(wide_term, {launcher, terms[i]});
    launcher.elementwise("aclnnAdd", sum, widens ? wide_term : terms[i], unit_alpha(), sum);
  }
  if (widens) store(y, {launcher, sum});
}

}  // namespace

void ascend_reduce_sum(Context& context, const Tensor& x, const Tensor& y, Span<std::int64_t> axis,
                       bool /*keep_dims*/) {
  sum_over(context, x, listed_axes(axis, x.rank), y);
}

void ascend_reduce_mean(Context& context, const Tensor& x, const Tensor& y, Span<std::int64_t> axis,
                        bool /*keep_dims*/) {
  mean_over(context, x, listed_axes(axis, x.rank), y);
}

void ascend_reduce_max(Context& context, const Tensor& x, const Tensor& y, Span<std::int64_t> axis,
                       bool /*keep_dims*/) {
  max_over(context, x, listed_axes(axis, x.rank), y);
}

void ascend_bias_add_grad(Context& context, const Tensor& dout, const Tensor& y,
                          std::string_view data_format) {
  const std::int64_t channel = data_format == "NCHW" ? 1 : -1;
  sum_over(context, dout, ~listed_axes({&channel, 1}, dout.rank), y);
}

template <class T>
void ascend_add_all(Context& context, opdock::List<opdock::In<T>> x, opdock::Out<T> y) {
  add_all(context, untyped(x), y);
}
