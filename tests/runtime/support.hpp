#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <opdock/runtime.hpp>

namespace opdock::test {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Inputs = std::span<const Tensor>;

inline const Op& probe(std::string_view name) { return *load_plugin(PROBES_PLUGIN).find(name); }

inline Tensor floats(const Floats& values) {
  return Tensor::from(values, {int64_t(values.size())});
}
inline Tensor doubles(const Doubles& values) {
  return Tensor::from(values, {int64_t(values.size())});
}
inline Floats values(const Tensor& tensor) { return tensor.to_vector<float>(); }
inline Shape shape(const Tensor& tensor) { return {tensor.shape().begin(), tensor.shape().end()}; }
inline Tensor scalar(double value) { return Tensor::scalar(value); }
inline Tensor ones(Dims shape, DType dtype = DType::float32) {
  return Tensor::full(shape, scalar(1), dtype);
}

/// 0, 1, 2, ... in the given shape.
inline Tensor counting(Dims shape) {
  Floats all(std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>()));
  std::iota(all.begin(), all.end(), 0.0F);
  return Tensor::from(all, shape);
}

inline Function unary(const std::function<Tensor(const Tensor&)>& function) {
  return [function](Inputs inputs) { return Tensors{function(inputs[0])}; };
}

inline Function derivative(const Function& function) {
  return [function](Inputs inputs) { return grad(function, inputs); };
}

inline Tensor at(const Function& function, const Tensor& x) { return function({&x, 1})[0]; }

/// "kind: message" of what `work` throws.
inline std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    constexpr std::array kinds{"",       "runtime", "type",   "value",
                               "memory", "load",    "lookup", "device"};
    return std::string(kinds[size_t(error.kind())]) + ": " + error.what();
  }
  return "no error";
}

#define EXPECT_ERROR(work, pattern) \
  EXPECT_THAT(error_of([&] { work; }), testing::ContainsRegex(pattern))

}  // namespace opdock::test
