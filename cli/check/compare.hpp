// Whether two results differ by more than rounding can explain.
#pragma once

#include <functional>

#include "cli/check/case.hpp"

namespace opdock::cli {

/// The gap between 1 and the next number.
double epsilon_of(DType dtype);

/// The least precise floating dtype among the case's inputs and these results.
DType precision_of(const Case& test, const NamedTensors& results);

struct Reference {
  std::string says;  // "the formula gives"
  std::function<NamedTensors(const Case&)> compute;
  Case test;  // the same values, perhaps in wider dtypes

  /// If set, it computes what is being checked, whose own rounding noise then counts as room too.
  std::function<NamedTensors(const Case&)> compute_checked;
};

/// Describes the first element of `got` that is too far from the reference. An element gets more
/// room where the reference itself moves when the inputs move by a rounding error, as it does near
/// a threshold or after a cancellation.
std::optional<std::string> disagreement(const CheckSchema& limits, const Case& test,
                                        const NamedTensors& got, const Reference& reference);

/// The same for values written in a schema, which are taken to have about five digits. Here NaN and
/// the infinities must match.
std::optional<std::string> disagreement(const CheckSchema& limits, const Case& test,
                                        const Named& got, const Tensor& written);

}  // namespace opdock::cli
