// The operators that 8.1 lacks.
#include "plan.hpp"

namespace stand_in {

constexpr DataTypes allowed = core_floats | types({int32, int64});

STAND_IN_UNARY(aclnnSquare) {
  if (machine().chip.rfind("Ascend950", 0) != 0) {
    fail(operator_invalid_parameter, "not supported on %s", machine().chip.c_str());
  }
  const View input = plan.input(x, allowed);
  plan_map(plan, {input}, plan.output(y, types({input.type})), input.type,
           [](DataType type, const Number* in) { return multiply(type, in[0], in[0]); });
}

STAND_IN_OPERATOR(aclnnAddN, (const aclTensorList* list, Output y), (list, y)) {
  const std::vector<View> inputs = plan.inputs(list, allowed, 1);
  for (const View& input : inputs) require_shape(input, inputs[0].dims);
  plan_sum_of(plan, inputs, plan.output(y, allowed));
}

}  // namespace stand_in
