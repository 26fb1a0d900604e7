#include "runtime/builtins.hpp"

#include <algorithm>
#include <atomic>

#include "runtime/checked_call.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

constexpr std::array builtin_names = {
    "Add",      "Sub",  "Mul",       "Div",     "Neg",          "Equal",
    "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "Select",
    "AddN",     "Cast", "ReduceSum", "Reshape", "BroadcastTo"};

Tensor call_with(Builtin which, const Tensor& tensor, std::initializer_list<NamedAttr> attrs) {
  const Op& op = builtin(which);
  return call(op, {tensor}, Attrs(op, attrs));
}

Tensor call_on(const Op& op, std::span<const Tensor> operands, ScalarRule scalars) {
  const auto is_scalar = [](const Tensor& operand) { return operand && operand.is_scalar(); };
  std::array<Arg, 3> slots;
  if (operands.size() > slots.size()) fail(ErrorKind::type, "an operator has too many operands");
  std::copy(operands.begin(), operands.end(), slots.begin());
  const Args args = std::span<const Arg>(slots.data(), operands.size());
  if (std::none_of(operands.begin(), operands.end(), is_scalar))
    return call(op, args, default_attrs);
  if (std::all_of(operands.begin(), operands.end(), is_scalar)) scalars = python_arithmetic;
  Tensor result;
  dispatch({.op = &op, .args = args, .scalars = scalars}, {&result, 1});
  return result;
}

Tensor apply_binary(Operator op, const Tensor& a, const Tensor& b) {
  return opdock::apply(op, std::array{a, b});
}

}  // namespace

const Op& builtin(Builtin which) {
  static constinit std::atomic<const Op*> found[builtin_names.size()];
  std::atomic<const Op*>& slot = found[size_t(which)];
  const Op* op = slot.load(std::memory_order_acquire);
  if (!op) slot = op = &find_core_op(builtin_names[size_t(which)]);
  return *op;
}

Tensor cast(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype ? tensor : call_with(Builtin::cast, tensor, {{"dtype", dtype}});
}

Tensor reshape(const Tensor& tensor, Dims shape) {
  if (same_dims(tensor.shape(), shape)) return tensor;
  return call_with(Builtin::reshape, tensor, {{"shape", to_shape(shape)}});
}

Tensor broadcast_to(const Tensor& tensor, Dims shape) {
  if (same_dims(tensor.shape(), shape)) return tensor;
  if (is_dynamic(shape)) {
    throw UndecidedSize(ErrorKind::value,
                        "a gradient needs a size that a kernel has yet to decide");
  }
  return call_with(Builtin::broadcast_to, tensor, {{"shape", to_shape(shape)}});
}

Tensor sum_to(const Tensor& tensor, Dims shape) {
  const Dims from = tensor.shape();
  if (!broadcasts_to(shape, from)) {
    fail(ErrorKind::value, "the shape {} is not a broadcast of {}, so it cannot be summed to it",
         format_shape(from), format_shape(shape));
  }
  Shape axes;
  const size_t added = from.size() - shape.size();
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (axis < added || shape[axis - added] != from[axis]) axes.push_back(int64_t(axis));
  }
  if (element_count(from) == element_count(shape) && element_count(from) > 0)
    return reshape(tensor, shape);
  const bool keep_dims = added == 0;
  if (axes.empty()) return tensor;
  return reshape(call_with(Builtin::reduce_sum, tensor, {{"axis", axes}, {"keep_dims", keep_dims}}),
                 shape);
}

Tensor filled(const Tensor& scalar, const TensorType& type) {
  Tensor element;
  dispatch({.action = Action::materialize,
            .args = {scalar},
            .scalars = ScalarRule::on(type.device, type.dtype)},
           {&element, 1});
  return broadcast_to(element, type.shape);
}

Tensor to_real_scalar(const Tensor& scalar) {
  return scalar.dtype() == DType::float64 ? scalar : scalar * Tensor::scalar(1.0);
}

Tensor apply(Operator op, std::span<const Tensor> operands, ScalarRule scalars) {
  const auto direct = [&](Builtin which) { return call_on(builtin(which), operands, scalars); };
  const auto choose = [&](const Tensor& when_true, const Tensor& when_false) {
    return call_on(builtin(Builtin::select), std::array{operands[0], when_true, when_false},
                   scalars);
  };
  switch (op) {
    case Operator::add: return direct(Builtin::add);
    case Operator::subtract: return direct(Builtin::sub);
    case Operator::multiply: return direct(Builtin::mul);
    case Operator::divide:
      if (operands[0].is_scalar() && operands[1].is_scalar()) {
        return call_on(builtin(Builtin::div), std::array{to_real_scalar(operands[0]), operands[1]},
                       scalars);
      }
      return direct(Builtin::div);
    case Operator::negate: return direct(Builtin::neg);
    case Operator::equal: return direct(Builtin::equal);
    case Operator::not_equal: return direct(Builtin::not_equal);
    case Operator::less: return direct(Builtin::less);
    case Operator::less_equal: return direct(Builtin::less_equal);
    case Operator::greater: return direct(Builtin::greater);
    case Operator::greater_equal: return direct(Builtin::greater_equal);
    case Operator::conditional: return direct(Builtin::select);
    case Operator::logical_and: return choose(operands[1], Tensor::scalar(false));
    case Operator::logical_or: return choose(Tensor::scalar(true), operands[1]);
    case Operator::logical_not: return choose(Tensor::scalar(false), Tensor::scalar(true));
    default: fail(ErrorKind::type, "no core op gives //, % or indexing on tensors");
  }
}

Tensor apply(Operator op, std::span<const Tensor> operands) { return apply(op, operands, {}); }

Tensor apply(const Op& op, std::span<const Tensor> operands) { return call_on(op, operands, {}); }

Tensor operator+(const Tensor& a, const Tensor& b) { return apply_binary(Operator::add, a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) {
  return apply_binary(Operator::subtract, a, b);
}
Tensor operator*(const Tensor& a, const Tensor& b) {
  return apply_binary(Operator::multiply, a, b);
}
Tensor operator/(const Tensor& a, const Tensor& b) { return apply_binary(Operator::divide, a, b); }
Tensor operator-(const Tensor& a) { return apply(Operator::negate, {&a, 1}); }

}  // namespace opdock
