// The CUDA handler, called as XLA calls it, on the stand-in for the driver.
#include <gmock/gmock.h>

#include "hosts/flat/published.hpp"
#include "hosts/xla/abi.hpp"

namespace opdock::xla {

struct Failure {
  std::string message;
};

extern "C" Failure* opdock_xla_cuda(const CallFrame* frame);

namespace {

constexpr Device card{DeviceKind::cuda, 0};

constexpr Api api = {
    .create_failure = [](NewFailure* failure) { return new Failure{failure->message}; },
    .get_stream = [](Query<void*>* query) -> Failure* {
      query->answer = nullptr;
      return nullptr;
    },
    .get_device_ordinal = [](Query<int32_t>* query) -> Failure* {
      query->answer = card.index;
      return nullptr;
    },
};

/// The message of the failure, if there is one.
std::string call_handler(int64_t key, const Tensor& x, const Tensor& y) {
  int64_t size = x.size();
  const int float32 = dtype_codes[size_t(DType::float32)];
  Buffer input{.dtype = float32, .data = x.data(), .rank = 1, .dims = &size};
  Buffer output{.dtype = float32, .data = y.data(), .rank = 1, .dims = &size};
  Buffer *inputs = &input, *outputs = &output;
  Scalar attribute{.value = &key};
  void* attributes = &attribute;
  const CallFrame frame{.api = &api,
                        .inputs = {.count = 1, .buffers = &inputs},
                        .outputs = {.count = 1, .buffers = &outputs},
                        .attributes = {.count = 1, .values = &attributes}};
  const std::unique_ptr<Failure> failure(opdock_xla_cuda(&frame));
  return failure ? failure->message : "";
}

TEST(XlaHandler, MovesAGradientThatWasTracedForTheCpuToTheCard) {
  const Function cube = [](std::span<const Tensor> x) { return Tensors{x[0] * x[0] * x[0]}; };
  const std::vector<TensorType> types = {{DType::float32, {3}}};
  hosts::publish(1, hosts::record_flat(
                        "cube", [&](auto x) { return grad(cube, x); }, types));

  const Tensor x = Tensor::from<float>({1, 2, 3}, {3}, card);
  const Tensor y = Tensor::empty({3}, DType::float32, card);
  EXPECT_EQ(call_handler(1, x, y), "");
  EXPECT_THAT(y.to_vector<float>(), testing::ElementsAre(3, 12, 27));
  EXPECT_THAT(call_handler(2, x, y), testing::HasSubstr("has not seen"));
}

}  // namespace
}  // namespace opdock::xla
