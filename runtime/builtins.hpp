// The few core ops that the runtime itself calls. Only this table knows their names.
#pragma once

#include "runtime/invocation.hpp"

namespace opdock {

enum class Builtin : uint8_t {
  add,
  sub,
  mul,
  div,
  neg,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  select,
  add_n,
  cast,
  reduce_sum,
  reshape,
  broadcast_to,
};

/// From the shipped core_ops, whatever else has the name.
const Op& builtin(Builtin which);

// Each of these returns its argument where there is nothing to do.
Tensor cast(const Tensor& tensor, DType dtype);
Tensor reshape(const Tensor& tensor, Dims shape);
Tensor broadcast_to(const Tensor& tensor, Dims shape);

/// Undoes a broadcast from `shape`.
Tensor sum_to(const Tensor& tensor, Dims shape);

/// A view that repeats `scalar`.
Tensor filled(const Tensor& scalar, const TensorType& type);

inline Tensor zeros(const TensorType& type) { return filled(Tensor::scalar(0), type); }

/// `scalar` as a Python float.
Tensor to_real_scalar(const Tensor& scalar);

/// As the public `apply`; `scalars` serves operands that are all scalars in a choice by a tensor.
Tensor apply(Operator op, std::span<const Tensor> operands, ScalarRule scalars);

}  // namespace opdock
