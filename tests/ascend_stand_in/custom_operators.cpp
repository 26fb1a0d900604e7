// A user's operator package, with one parameter of each kind that msopgen generates.
#include <cstring>

#include "plan.hpp"

namespace stand_in {

extern "C" {
STAND_IN_DECLARE_OPERATOR(aclnnBlendCustom, const aclTensorList*, Input, const aclFloatArray*,
                          const aclIntArray*, int64_t, double, bool, char*, Input)
}

/// y = +-(sum of weights[i] * xs[order[i]], + bias if given) * scale + shift, then max(y, 0) if the
/// activation is "relu".
STAND_IN_OPERATOR(aclnnBlendCustom,
                  (const aclTensorList* xs, Input bias, const aclFloatArray* weights,
                   const aclIntArray* order, int64_t shift, double scale, bool negate,
                   char* activation, Input y),
                  (xs, bias, weights, order, shift, scale, negate, activation, y)) {
  const std::vector<View> listed = plan.inputs(xs, floats);
  std::vector<float> factors = plan.argument<ArrayDescriptor<float>>(weights).items;
  std::vector<View> inputs;
  for (int64_t index : plan.argument<ArrayDescriptor<int64_t>>(order).items) {
    if (size_t(index) >= listed.size()) fail(operator_invalid_parameter, "no such input");
    inputs.push_back(listed[index]);
  }
  if (inputs.size() != factors.size()) fail(operator_invalid_parameter, "one weight per input");
  if (bias) {
    inputs.push_back(plan.input(bias, floats));
    factors.push_back(1);
  }
  const bool rectifies = std::strcmp(activation, "relu") == 0;
  plan.needs_workspace = true;
  plan_map(plan, inputs, plan.output(y, floats), float64, [=](DataType, const Number* in) {
    double sum = 0;
    for (size_t i = 0; i < factors.size(); ++i) sum += factors[i] * in[i].real;
    const double result = (negate ? -sum : sum) * scale + double(shift);
    return from_real(rectifies && result < 0 ? 0 : result);
  });
}

}  // namespace stand_in
