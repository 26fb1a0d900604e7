// What the tests that need a card, or the stand-in, have in common.
#pragma once

#include <gmock/gmock.h>
#include <opdock/jit.hpp>

#include <bit>
#include <cmath>
#include <random>

#include "runtime/cuda/driver.hpp"
#include "runtime/layout.hpp"

namespace opdock {

inline constexpr Device card{DeviceKind::cuda};

using Inputs = std::span<const Tensor>;

/// A function of the driver, as a host framework would call it.
#define DRIVER_FUNCTION(symbol, Type) \
  reinterpret_cast<Type>(::opdock::cuda::Driver::get().library.find(#symbol))

#define ASSERT_CUDA(call) ASSERT_EQ(call, CUDA_SUCCESS)

inline bool is_stand_in() { return cuda::Driver::get().library.find("stand_in_calls") != nullptr; }

class OnCard : public testing::Test {
 protected:
  void SetUp() override {
    static const std::string problem = probe_devices(DeviceKind::cuda).problem;
    if (problem.empty()) {
      load_plugin(CASES_PLUGIN);
      return;
    }
    const char* required = std::getenv("OPDOCK_REQUIRE_DEVICE");
    if (required && std::string_view(required) == "cuda") FAIL() << problem;
    GTEST_SKIP() << "needs a CUDA card: " << problem;
  }
};

/// Makes the card's primary context current, as a host framework does.
class HostContext {
 public:
  HostContext() {
    EXPECT_EQ(driver_.retain_primary_context(&context_, 0), CUDA_SUCCESS);
    EXPECT_EQ(driver_.push_context(context_), CUDA_SUCCESS);
  }
  ~HostContext() { driver_.pop_context(&context_); }
  HostContext(const HostContext&) = delete;
  HostContext& operator=(const HostContext&) = delete;

  /// It does not wait for the default stream, and lives as long as the process.
  CUstream new_stream() const {
    CUstream stream = nullptr;
    EXPECT_EQ(
        DRIVER_FUNCTION(cuStreamCreate, PFN_cuStreamCreate_v2000)(&stream, CU_STREAM_NON_BLOCKING),
        CUDA_SUCCESS);
    return stream;
  }

 private:
  const cuda::Driver& driver_ = cuda::Driver::get();
  CUcontext context_ = nullptr;
};

/// Off the default stream, each tensor is an allocation of its exact size, whose bounds the
/// stand-in and compute-sanitizer check.
class OnStream : public OnCard {
 protected:
  void SetUp() override {
    OnCard::SetUp();
    if (!IsSkipped() && !HasFailure()) guard_.emplace(card, HostContext().new_stream());
  }

 private:
  std::optional<StreamGuard> guard_;
};

inline Tensor floats(const std::vector<float>& values, Device device = card) {
  return Tensor::from(values, {std::ssize(values)}, device);
}

inline auto holds(const std::vector<double>& values) {
  return testing::ResultOf([](const Tensor& tensor) { return tensor.to_vector<double>(); },
                           testing::Pointwise(testing::NanSensitiveDoubleEq(), values));
}

template <class Text>
auto throws_with(const Text& text) {
  return testing::ThrowsMessage<Error>(testing::ContainsRegex(text));
}

/// Whole numbers from -8 to 8 on the CPU, whose sums are exact in any order.
inline Tensor whole_numbers(const Shape& shape, DType dtype = DType::float32) {
  static std::mt19937 random(1);
  std::vector<int32_t> values(element_count(shape));
  for (int32_t& value : values) value = int32_t(random() % 17) - 8;
  return Tensor::from(values, shape).to(dtype);
}

/// The tensor's elements from the second on, in a shape: aligned to the element's size alone.
inline Tensor shifted(const Tensor& flat, const Shape& shape) {
  return flat.view(shape, row_major_strides(shape), 1);
}

/// Runs `function` on CPU tensors and on their copies on the card, and expects the same values.
inline void expect_as_on_cpu(const Function& function, const Tensors& inputs) {
  Tensors on_card;
  for (const Tensor& input : inputs) on_card.push_back(input.is_scalar() ? input : input.to(card));
  const Tensors expected = function(inputs), actual = function(on_card);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    ASSERT_EQ(actual[i].device(), card);
    ASSERT_EQ(actual[i].dtype(), expected[i].dtype());
    ASSERT_EQ(to_shape(actual[i].shape()), to_shape(expected[i].shape()));
    const std::vector<double> got = actual[i].to_vector<double>();
    const std::vector<double> wanted = expected[i].to_vector<double>();
    for (size_t at = 0; at < got.size(); ++at) {
      if (got[at] == wanted[at] || (std::isnan(got[at]) && std::isnan(wanted[at]))) continue;
      FAIL() << "output " << i << ", element " << at << ": " << got[at] << ", not " << wanted[at];
    }
  }
}

inline Tensor square(const Tensor& x) { return call("Square", {x}); }

inline Tensor sum(const Tensor& x, const Shape& axes = {}) {
  return call("ReduceSum", {x}, {{"axis", AttrValue(axes)}});
}

/// Unfused, this is enough kernels for a replay: the sum of the squares, times a scalar.
inline Tensors many_kernels(Inputs in) { return {-(-sum(square(-in[0])) * in[1])}; }

inline Tensors chain(Inputs in) {
  const Tensor &x = in[0], &z = in[1];
  return {call("Tanh", {call("CusSquare", {x - z}) * Tensor::scalar(0.5) + x}) * z};
}

}  // namespace opdock
