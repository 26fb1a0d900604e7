#pragma once

#include <opdock/dtype.hpp>

namespace opdock {

/// Turns a scalar's bool, int64 or float64 into an operand of an op.
struct ScalarConversion {
  DType from = DType::float64;
  DType to = DType::float32;
  bool rounds = false;  // to a half's own precision
  std::string_view op_name;

  /// Writes a value of `compute_dtype(to)`. Throws when an integer dtype cannot hold it.
  void apply(const void* scalar, void* operand) const;
};

}  // namespace opdock
