// The element-wise core ops on Ascend. They take untyped tensors, so all dtypes share one function.
#include <opdock/ascend.hpp>

using namespace opdock::ascend;
using opdock::Context;

namespace {

/// One aclnn operator, which works in int32 on behalf of the narrow integers.
void run_unary(const Context& context, const char* name, const Tensor& x, const Tensor& y) {
  KernelLauncher launcher(context);
  if (!is_narrow_integer(x.dtype)) return launcher.elementwise(name, x, y);
  store(y, unary(name, widened(launcher, x)));
}

template <class... Extras>
void run_binary(const Context& context, const char* name, const Tensor& a, const Tensor& b,
                const Tensor& y, Extras... extras) {
  KernelLauncher launcher(context);
  if (!is_narrow_integer(a.dtype)) return launcher.elementwise(name, a, b, extras..., y);
  store(y, binary(name, Gives::number, widened(launcher, a), widened(launcher, b), extras...));
}

/// aclnn's truncating division goes through float32, and it defines no result for a divisor of 0.
Value integer_quotient(const Value& a, const Value& b, DataType dtype) {
  const Value by_zero = b == 0, by_minus_one = b == -1;
  const Value divisor = where(by_zero, 1, where(by_minus_one, 1, b));
  const Value floor = floor_quotient(a, divisor);
  const Value truncated = where(floor * divisor == a, floor, where(floor < 0, floor + 1, floor));
  const Value limit = where(a > 0, highest_integer(dtype), where(a < 0, lowest_integer(dtype), a));
  return where(by_zero, limit, where(by_minus_one, 0 - a, truncated));
}

/// aclnnTanh has no float64. Dividing by log(u) cancels the rounding error in u - 1, which keeps
/// small arguments accurate.
Value composed_tanh(const Value& x) {
  const Value size = magnitude(x);
  const Value exponent = where(size > 20, 20, size) * -2;  // from 20 on, the result rounds to 1
  const Value u = unary("aclnnExp", exponent);
  const Value expm1 = (u - 1) * (exponent / unary("aclnnLog", u));
  const Value negated = expm1 / (expm1 + 2);
  return where(u == 1, x, where(x < 0, negated, 0 - negated));
}

/// aclnn does not promise that a NaN wins.
void run_extreme(const Context& context, const char* name, const Tensor& a, const Tensor& b,
                 const Tensor& y) {
  if (!is_float(a.dtype)) return run_binary(context, name, a, b, y);
  KernelLauncher launcher(context);
  const Value left{launcher, a}, right{launcher, b};
  const Value extreme = binary(name, Gives::number, left, right);
  store(y, where(is_nan(left), left, where(is_nan(right), right, extreme)));
}

}  // namespace

void ascend_add(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  run_binary(context, "aclnnAdd", a, b, y, unit_alpha());
}

void ascend_subtract(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  run_binary(context, "aclnnSub", a, b, y, unit_alpha());
}

void ascend_multiply(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  run_binary(context, "aclnnMul", a, b, y);
}

void ascend_divide(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  if (is_float(y.dtype)) return elementwise(context, "aclnnDiv", a, b, y);
  const auto quotient = [&](const Value& dividend, const Value& divisor) {
    return integer_quotient(dividend, divisor, y.dtype);
  };
  compose(context, y, quotient, a, b);
}

void ascend_bias_add(Context& context, const Tensor& x, const Tensor& bias, const Tensor& y,
                     std::string_view /*data_format*/) {
  ascend_add(context, x, bias, y);
}

// aclnnSquare runs on one chip only.
void ascend_square(Context& context, const Tensor& x, const Tensor& y) {
  ascend_multiply(context, x, x, y);
}

void ascend_square_grad(Context& context, const Tensor& x, const Tensor& dy, const Tensor& dx) {
  compose(
      context, dx, [](const Value& x, const Value& dy) { return 2 * x * dy; }, x, dy);
}

void ascend_negative(Context& context, const Tensor& x, const Tensor& y) {
  run_unary(context, "aclnnNeg", x, y);
}

void ascend_magnitude(Context& context, const Tensor& x, const Tensor& y) {
  run_unary(context, "aclnnAbs", x, y);
}

void ascend_magnitude_grad(Context& context, const Tensor& x, const Tensor& dy, const Tensor& dx) {
  // 0 and NaN are their own signs.
  const auto gradient = [](const Value& x, const Value& dy) {
    return where(x < 0, -1, where(x > 0, 1, x)) * dy;
  };
  compose(context, dx, gradient, x, dy);
}

void ascend_exponential(Context& context, const Tensor& x, const Tensor& y) {
  elementwise(context, "aclnnExp", x, y);
}

void ascend_logarithm(Context& context, const Tensor& x, const Tensor& y) {
  elementwise(context, "aclnnLog", x, y);
}

void ascend_square_root(Context& context, const Tensor& x, const Tensor& y) {
  elementwise(context, "aclnnSqrt", x, y);
}

void ascend_square_root_grad(Context& context, const Tensor& y, const Tensor& dy,
                             const Tensor& dx) {
  compose(
      context, dx, [](const Value& y, const Value& dy) { return dy / (2 * y); }, y, dy);
}

void ascend_inverse_root(Context& context, const Tensor& x, const Tensor& y) {
  elementwise(context, "aclnnRsqrt", x, y);
}

void ascend_inverse_root_grad(Context& context, const Tensor& y, const Tensor& dy,
                              const Tensor& dx) {
  const auto gradient = [](const Value& y, const Value& dy) { return -0.5 * dy * y * y * y; };
  compose(context, dx, gradient, y, dy);
}

void ascend_hyperbolic_tangent(Context& context, const Tensor& x, const Tensor& y) {
  if (x.dtype == DataType::float64) return compose(context, y, composed_tanh, x);
  elementwise(context, "aclnnTanh", x, y);
}

void ascend_hyperbolic_tangent_grad(Context& context, const Tensor& y, const Tensor& dy,
                                    const Tensor& dx) {
  elementwise(context, "aclnnTanhBackward", dy, y, dx);
}

void ascend_logistic(Context& context, const Tensor& x, const Tensor& y) {
  if (x.dtype != DataType::float64) return elementwise(context, "aclnnSigmoid", x, y);
  // The exponent is never positive, so the result underflows only where the true one does.
  const auto logistic = [](const Value& x) {
    const Value decay = unary("aclnnExp", 0 - magnitude(x));
    return where(x < 0, decay, 1) / (1 + decay);
  };
  compose(context, y, logistic, x);
}

void ascend_logistic_grad(Context& context, const Tensor& y, const Tensor& dy, const Tensor& dx) {
  elementwise(context, "aclnnSigmoidBackward", dy, y, dx);
}

void ascend_maximum(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  run_extreme(context, "aclnnMaximum", a, b, y);
}

void ascend_minimum(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  run_extreme(context, "aclnnMinimum", a, b, y);
}

void ascend_share_unless_less(Context& context, const Tensor& a, const Tensor& b, const Tensor& dy,
                              const Tensor& gradient) {
  const auto share = [](const Value& a, const Value& b, const Value& dy) {
    return where(a < b, 0, where(a == b, dy * 0.5, dy));
  };
  compose(context, gradient, share, a, b, dy);
}

void ascend_share_unless_greater(Context& context, const Tensor& a, const Tensor& b,
                                 const Tensor& dy, const Tensor& gradient) {
  ascend_share_unless_less(context, b, a, dy, gradient);
}

void ascend_is_equal(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  elementwise(context, "aclnnEqTensor", a, b, y);
}

void ascend_is_not_equal(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  elementwise(context, "aclnnNeTensor", a, b, y);
}

void ascend_is_less(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  elementwise(context, "aclnnLtTensor", a, b, y);
}

void ascend_is_less_or_equal(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  elementwise(context, "aclnnLeTensor", a, b, y);
}

void ascend_is_greater(Context& context, const Tensor& a, const Tensor& b, const Tensor& y) {
  elementwise(context, "aclnnGtTensor", a, b, y);
}

void ascend_is_greater_or_equal(Context& context, const Tensor& a, const Tensor& b,
                                const Tensor& y) {
  elementwise(context, "aclnnGeTensor", a, b, y);
}

void ascend_choose(Context& context, const Tensor& cond, const Tensor& a, const Tensor& b,
                   const Tensor& y) {
  elementwise(context, "aclnnSWhere", cond, a, b, y);
}

void ascend_convert(Context& context, const Tensor& x, const Tensor& y) {
  KernelLauncher launcher(context);
  store(y, {launcher, x});
}
