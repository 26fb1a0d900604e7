// Arithmetic on device tensors, for the results that no single aclnn operator gives.
#pragma once

#include "launcher.hpp"

namespace opdock::ascend {

/// Each operation on a Value queues one aclnn operator, which fills a temporary. Operands
/// broadcast, and must have one dtype.
struct Value {
  Launcher& launcher;
  Tensor tensor;

  DataType dtype() const { return tensor.dtype; }
};

/// A Value, or a number that takes the dtype of the Value beside it.
struct Operand {
  Operand(const Value& given) : value(&given), number(0) {}
  Operand(double given) : number(given) {}
  Operand(std::int64_t given) : number(given) {}
  Operand(int given) : number(given) {}

  /// At least one of the two is a Value.
  Value beside(const Operand& other) const {
    if (value != nullptr) return *value;
    const Value filled{other.value->launcher,
                       other.value->launcher.temporary(other.value->dtype(), {})};
    filled.launcher.run("aclnnInplaceFillScalar", filled.tensor, number);
    return filled;
  }

  const Value* value = nullptr;
  Scalar number;
};

inline bool is_half(DataType dtype) {
  return dtype == DataType::float16 || dtype == DataType::bfloat16;
}

inline bool is_float(DataType dtype) {
  return is_half(dtype) || dtype == DataType::float32 || dtype == DataType::float64;
}

inline std::int64_t highest_integer(DataType dtype) {
  return dtype == DataType::uint8 ? 255 : INT64_MAX >> (64 - 8 * size_of(dtype));
}

inline std::int64_t lowest_integer(DataType dtype) {
  return dtype == DataType::uint8 ? 0 : -highest_integer(dtype) - 1;
}

[[gnu::noinline]] inline Tensor broadcast_temporary(Launcher& launcher, DataType dtype,
                                                    std::initializer_list<const Tensor*> inputs) {
  std::int64_t dims[OPDOCK_MAX_RANK];
  for (std::int64_t& dim : dims) dim = 1;
  int rank = 0;
  for (const Tensor* input : inputs) {
    if (input->rank > rank) rank = input->rank;
    for (int axis = 0; axis < input->rank; ++axis) {
      if (input->dims[axis] != 1) dims[OPDOCK_MAX_RANK - input->rank + axis] = input->dims[axis];
    }
  }
  return launcher.temporary(dtype, {dims + OPDOCK_MAX_RANK - rank, rank});
}

[[gnu::noinline]] inline Value unary(const char* name, const Value& x) {
  const Value y{x.launcher, x.launcher.temporary(x.dtype(), x.tensor.shape())};
  x.launcher.elementwise(name, x.tensor, y.tensor);
  return y;
}

enum class Gives { number, truth };

/// `extras` are the operator's parameters between its inputs and its output.
template <class... Extras>
[[gnu::noinline]] Value binary(const char* name, Gives gives, const Operand& left,
                               const Operand& right, Extras... extras) {
  const Value a = left.beside(right), b = right.beside(left);
  const DataType dtype = gives == Gives::truth ? DataType::bool_ : a.dtype();
  const Value y{a.launcher, broadcast_temporary(a.launcher, dtype, {&a.tensor, &b.tensor})};
  a.launcher.elementwise(name, a.tensor, b.tensor, extras..., y.tensor);
  return y;
}

[[gnu::noinline]] inline Value where(const Value& condition, const Operand& chosen,
                                     const Operand& otherwise) {
  const Value a = chosen.beside(otherwise), b = otherwise.beside(chosen);
  const Value y{a.launcher, broadcast_temporary(a.launcher, a.dtype(),
                                                {&condition.tensor, &a.tensor, &b.tensor})};
  a.launcher.elementwise("aclnnSWhere", condition.tensor, a.tensor, b.tensor, y.tensor);
  return y;
}

/// The factor of the second input of aclnnAdd and aclnnSub. An integer suits every dtype.
inline Scalar unit_alpha() { return Scalar(1); }

inline Value operator+(const Operand& a, const Operand& b) {
  return binary("aclnnAdd", Gives::number, a, b, unit_alpha());
}
inline Value operator-(const Operand& a, const Operand& b) {
  return binary("aclnnSub", Gives::number, a, b, unit_alpha());
}
inline Value operator*(const Operand& a, const Operand& b) {
  return binary("aclnnMul", Gives::number, a, b);
}
/// For floats.
inline Value operator/(const Operand& a, const Operand& b) {
  return binary("aclnnDiv", Gives::number, a, b);
}
inline Value operator==(const Operand& a, const Operand& b) {
  return binary("aclnnEqTensor", Gives::truth, a, b);
}
inline Value operator!=(const Operand& a, const Operand& b) {
  return binary("aclnnNeTensor", Gives::truth, a, b);
}
inline Value operator<(const Operand& a, const Operand& b) {
  return binary("aclnnLtTensor", Gives::truth, a, b);
}
inline Value operator<=(const Operand& a, const Operand& b) {
  return binary("aclnnLeTensor", Gives::truth, a, b);
}
inline Value operator>(const Operand& a, const Operand& b) { return b < a; }
inline Value operator>=(const Operand& a, const Operand& b) { return b <= a; }

inline Value is_nan(const Value& x) { return binary("aclnnNeTensor", Gives::truth, x, x); }
inline Value magnitude(const Value& x) { return unary("aclnnAbs", x); }

/// The only integer division of aclnn that is exact for int64. `b` must be neither 0 nor -1.
inline Value floor_quotient(const Value& a, const Operand& b) {
  constexpr int floor_mode = 2;
  return binary("aclnnDivMod", Gives::number, a, b, floor_mode);
}

}  // namespace opdock::ascend
