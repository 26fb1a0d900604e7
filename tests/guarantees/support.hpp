#pragma once

#include <opdock/runtime.hpp>

#include "tests/registry/fixture.hpp"

namespace opdock::test {

using Inputs = std::span<const Tensor>;

inline Tensor floats(const std::vector<float>& values) {
  return Tensor::from(values, {std::ssize(values)});
}
inline Tensor ones(int64_t count, DType dtype = DType::float32) {
  return Tensor::full({count}, Tensor::scalar(1), dtype);
}
inline Tensor square(const Tensor& x) { return call("Square", {x}); }
inline Tensor sum(const Tensor& x) { return call("ReduceSum", {x}); }

inline auto holds(const std::vector<double>& values) {
  return testing::ResultOf([](const Tensor& tensor) { return tensor.to_vector<double>(); }, values);
}

}  // namespace opdock::test
