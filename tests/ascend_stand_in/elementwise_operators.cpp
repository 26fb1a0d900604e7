// Where CANN leaves a result open, these give the least convenient one.
#include <cmath>

#include "plan.hpp"

namespace stand_in {
namespace {

constexpr int true_division = 0, truncating_division = 1, floor_division = 2;

void plan_binary(Plan& plan, Input a, Input b, Output y, const ElementFunction& function) {
  const std::vector inputs{plan.input(a, usual_types), plan.input(b, usual_types)};
  plan_arithmetic(plan, inputs, plan.output(y, usual_types),
                  promote(inputs[0].type, inputs[1].type), function);
}

void plan_unary(Plan& plan, Input x, Output y, DataTypes allowed, const ElementFunction& function,
                size_t least_rank = 0) {
  const View input = plan.input(x, allowed, least_rank);
  plan_map(plan, {input}, plan.output(y, types({input.type})), input.type, function);
}

void plan_scaled_add(Plan& plan, Input a, Input b, const aclScalar* alpha, int sign, Output y) {
  const auto scale = plan.argument<ScalarDescriptor>(alpha);
  if (is_float(scale.type) && !is_float(promote(live_descriptor<TensorDescriptor>(a).type,
                                                live_descriptor<TensorDescriptor>(b).type))) {
    fail(operator_invalid_parameter, "a float alpha cannot scale integers");
  }
  plan_binary(plan, a, b, y, [=](DataType type, const Number* in) {
    const Number factor = multiply(type, scale.value, from_integer(sign));
    return add(type, in[0], multiply(type, factor, in[1]));
  });
}

Number divide_integers(int64_t a, int64_t b, DataType type, int mode) {
  if (b == 0) fail(violation, "an integer division by zero ran");
  if (b == -1 && a != 0 && rounded(type, from_wrapped(-uint64_t(a))).integer == a) {
    fail(violation, "an integer division overflowed");
  }
  return from_integer(a / b - (mode == floor_division && a % b != 0 && (a < 0) != (b < 0)));
}

void plan_division(Plan& plan, Input a, Input b, int mode, Output y) {
  if (mode < true_division || mode > floor_division) {
    fail(operator_invalid_parameter, "bad mode %d", mode);
  }
  const std::vector inputs{plan.input(a, usual_types), plan.input(b, usual_types)};
  DataType type = promote(inputs[0].type, inputs[1].type);
  const bool is_kept =
      mode == floor_division ? type != boolean : contains(core_floats | types({int32}), type);
  if (!is_kept && !(type == float64 && plan.name == "aclnnDiv")) type = float32;
  plan_map(plan, inputs, plan.output(y, usual_types), type, [=](DataType, const Number* in) {
    if (!is_float(type)) return divide_integers(in[0].integer, in[1].integer, type, mode);
    const double quotient = rounded(type, from_real(in[0].real / in[1].real)).real;
    if (mode == true_division) return from_real(quotient);
    return from_real(mode == truncating_division ? std::trunc(quotient) : std::floor(quotient));
  });
}

enum Order { less = 1, equal = 2, greater = 4, unordered = 8 };

Order order_of(DataType type, Number a, Number b) {
  if (!is_float(type))
    return a.integer < b.integer ? less : a.integer > b.integer ? greater : equal;
  return a.real < b.real ? less : a.real > b.real ? greater : a.real == b.real ? equal : unordered;
}

void plan_comparison(Plan& plan, Input a, Input b, Output y, int true_orders) {
  const std::vector inputs{plan.input(a, usual_types), plan.input(b, usual_types)};
  plan_map(plan, inputs, plan.output(y, usual_types), promote(inputs[0].type, inputs[1].type),
           [=](DataType type, const Number* in) {
             return from_integer((order_of(type, in[0], in[1]) & true_orders) != 0);
           });
}

/// Drops a NaN.
void plan_extreme(Plan& plan, Input a, Input b, Output y, Order wanted) {
  plan_binary(plan, a, b, y, [=](DataType type, const Number* in) {
    return order_of(type, in[0], in[1]) == wanted || std::isnan(in[1].real) ? in[0] : in[1];
  });
}

Number negate(DataType type, Number x) { return multiply(type, x, from_integer(-1)); }

}  // namespace

STAND_IN_OPERATOR(aclnnAdd, (Input a, Input b, const aclScalar* alpha, Output y),
                  (a, b, alpha, y)) {
  plan_scaled_add(plan, a, b, alpha, 1, y);
}

STAND_IN_OPERATOR(aclnnSub, (Input a, Input b, const aclScalar* alpha, Output y),
                  (a, b, alpha, y)) {
  plan_scaled_add(plan, a, b, alpha, -1, y);
}

STAND_IN_BINARY(aclnnMul) {
  plan.needs_workspace = true;
  plan_binary(plan, a, b, y,
              [](DataType type, const Number* in) { return multiply(type, in[0], in[1]); });
}

STAND_IN_OPERATOR(aclnnMuls, (Input x, const aclScalar* scalar, Output y), (x, scalar, y)) {
  const View input = plan.input(x, usual_types);
  const auto factor = plan.argument<ScalarDescriptor>(scalar);
  const View output = plan.output(y, usual_types);
  // Integers go through float32, which loses their low bits.
  plan_map(plan, {input}, output, input.type == float64 ? float64 : float32,
           [=](DataType type, const Number* in) {
             return multiply(type, in[0], rounded(type, factor.value));
           });
}

STAND_IN_BINARY(aclnnDiv) { plan_division(plan, a, b, true_division, y); }

STAND_IN_OPERATOR(aclnnDivMod, (Input a, Input b, int mode, Output y), (a, b, mode, y)) {
  plan_division(plan, a, b, mode, y);
}

STAND_IN_OPERATOR(aclnnSum, (const aclTensorList* list, Output y), (list, y)) {
  constexpr DataTypes allowed = types({float32, float16, int8, uint8, int32});
  plan_sum_of(plan, plan.inputs(list, allowed), plan.output(y, allowed));
}

STAND_IN_BINARY(aclnnMaximum) { plan_extreme(plan, a, b, y, greater); }
STAND_IN_BINARY(aclnnMinimum) { plan_extreme(plan, a, b, y, less); }
STAND_IN_BINARY(aclnnEqTensor) { plan_comparison(plan, a, b, y, equal); }
STAND_IN_BINARY(aclnnNeTensor) { plan_comparison(plan, a, b, y, less | greater | unordered); }
STAND_IN_BINARY(aclnnLtTensor) { plan_comparison(plan, a, b, y, less); }
STAND_IN_BINARY(aclnnLeTensor) { plan_comparison(plan, a, b, y, less | equal); }
STAND_IN_BINARY(aclnnGtTensor) { plan_comparison(plan, a, b, y, greater); }
STAND_IN_BINARY(aclnnGeTensor) { plan_comparison(plan, a, b, y, greater | equal); }

STAND_IN_OPERATOR(aclnnSWhere, (Input condition, Input a, Input b, Output y),
                  (condition, a, b, y)) {
  const std::vector inputs{plan.input(condition, types({boolean, uint8})), plan.input(a, all_types),
                           plan.input(b, all_types)};
  plan_arithmetic(plan, inputs, plan.output(y, all_types), promote(inputs[1].type, inputs[2].type),
                  [](DataType, const Number* in) { return in[0].real != 0 ? in[1] : in[2]; });
}

STAND_IN_UNARY(aclnnNeg) {
  plan_unary(plan, x, y, floats | types({int8, int32, int64}),
             [](DataType type, const Number* in) { return negate(type, in[0]); });
}

STAND_IN_UNARY(aclnnAbs) {
  plan_unary(plan, x, y, usual_types, [](DataType type, const Number* in) {
    return std::signbit(in[0].real) ? negate(type, in[0]) : in[0];
  });
}

STAND_IN_UNARY(aclnnSign) {
  const auto sign = [](DataType, const Number* in) {
    return from_integer((in[0].real > 0) - (in[0].real < 0));
  };
  plan_unary(plan, x, y, floats | types({int32, int64, boolean}), sign, 1);
}

STAND_IN_UNARY(aclnnErfc) {
  plan_real_function(plan, x, floats | types({int64, boolean}), y, floats, std::erfc);
}

STAND_IN_UNARY(aclnnExp) {
  plan_real_function(plan, x, floats | types({int64, boolean}), y, floats, std::exp);
}

STAND_IN_UNARY(aclnnLog) { plan_real_function(plan, x, usual_types, y, floats, std::log, 1); }
STAND_IN_UNARY(aclnnSqrt) { plan_real_function(plan, x, usual_types, y, floats, std::sqrt); }

STAND_IN_UNARY(aclnnRsqrt) {
  plan_real_function(plan, x, usual_types, y, floats,
                     [](double value) { return 1 / std::sqrt(value); });
}

STAND_IN_UNARY(aclnnTanh) {
  plan_real_function(plan, x, usual_types & ~types({float64}), y, core_floats, std::tanh);
}

STAND_IN_OPERATOR(aclnnTanhBackward, (Input dy, Input y, Output dx), (dy, y, dx)) {
  const std::vector inputs{plan.input(dy, floats), plan.input(y, floats)};
  plan_map(plan, inputs, plan.output(dx, floats), promote(inputs[0].type, inputs[1].type),
           [](DataType, const Number* in) {
             return from_real(in[0].real * (1 - in[1].real * in[1].real));
           });
}

}  // namespace stand_in
