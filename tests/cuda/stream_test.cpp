// Streams, contexts, memory and CUDA graphs, used as a host framework uses them.
#include <opdock/c_api.h>
#include <opdock/dlpack.hpp>

#include <thread>

#include "runtime/cuda/card.hpp"
#include "runtime/dlpack_abi.hpp"
#include "tests/cuda/on_card.hpp"

namespace opdock {
namespace {

using Streams = OnCard;
using Memory = OnCard;

void delay(CUstream stream) {
  const auto sleep = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
  ASSERT_CUDA(
      DRIVER_FUNCTION(cuLaunchHostFunc, PFN_cuLaunchHostFunc_v10000)(stream, sleep, nullptr));
}

/// Captures `work` on the stream, and then replays it.
class CapturedGraph {
 public:
  CapturedGraph(CUstream stream, const std::function<void()>& work) : stream_(stream) {
    EXPECT_EQ(DRIVER_FUNCTION(cuStreamBeginCapture_v2, PFN_cuStreamBeginCapture_v10010)(
                  stream, CU_STREAM_CAPTURE_MODE_GLOBAL),
              CUDA_SUCCESS);
    work();
    EXPECT_EQ(DRIVER_FUNCTION(cuStreamEndCapture, PFN_cuStreamEndCapture_v10000)(stream, &graph_),
              CUDA_SUCCESS);
    EXPECT_EQ(driver_.instantiate_graph(&executable_, graph_, 0), CUDA_SUCCESS);
  }
  ~CapturedGraph() {
    driver_.destroy_executable(executable_);
    driver_.destroy_graph(graph_);
  }
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;

  void replay() const { ASSERT_CUDA(driver_.launch_graph(executable_, stream_)); }

 private:
  const cuda::Driver& driver_ = cuda::Driver::get();
  CUstream stream_;
  CUgraph graph_ = nullptr;
  CUgraphExec executable_ = nullptr;
};

TEST_F(Streams, WorkRunsOnTheCallersStream) {
  const HostContext host;
  CUstream stream = host.new_stream();
  const StreamGuard guard(card, stream);
  const Tensor x = floats({0, 0, 0}), values = floats({1, 2, 3});
  x.copy_from(square(x));  // so that nothing is compiled during the delay
  delay(stream);
  x.copy_from(values);
  EXPECT_THAT(square(x), holds({1, 4, 9}));
}

TEST_F(Streams, WorkRunsOnAStreamThatTheCApiPushed) {
  const HostContext host;
  CUstream stream = host.new_stream();
  ASSERT_EQ(opdock_push_stream({OPDOCK_DEVICE_CUDA, 0}, stream), OPDOCK_OK);
  const Tensor x = floats({0, 0, 0}), values = floats({1, 2, 3});
  OpdockTensorHandle input = nullptr, output = nullptr;
  OpdockInvocation invocation = {
      .struct_size = sizeof invocation, .inputs = &input, .input_count = 1};
  EXPECT_EQ(opdock_find_op("Square", &invocation.op), OPDOCK_OK);
  EXPECT_EQ(opdock_tensor_from_dlpack(to_dlpack(x, stream), &input), OPDOCK_OK);
  x.copy_from(square(x));
  delay(stream);
  x.copy_from(values);
  std::array<float, 3> squares{};
  EXPECT_EQ(opdock_call(&invocation, &output, 1), OPDOCK_OK);
  EXPECT_EQ(opdock_tensor_copy_to_host(output, squares.data(), sizeof squares), OPDOCK_OK);
  EXPECT_THAT(squares, testing::ElementsAre(1, 4, 9));
  opdock_tensor_release(input);
  opdock_tensor_release(output);
  EXPECT_EQ(opdock_pop_stream(), OPDOCK_OK);
}

TEST_F(Streams, AnExportIsOrderedAndOutlivesTheConsumersWork) {
  const HostContext host;
  CUstream consumer = host.new_stream();
  for (CUstream producer : {CUstream{}, host.new_stream()}) {
    const StreamGuard producing(card, producer);
    const Tensor x = floats({1, 2, 3});
    delay(producer);
    DLManagedTensorVersioned* exported = to_dlpack(square(x), consumer);
    Tensor result;
    {
      const StreamGuard consuming(card, consumer);
      delay(consumer);
      result = square(from_dlpack(exported));
    }
    const Tensor reuser = Tensor::full({3}, Tensor::scalar(0), DType::float32, card);
    synchronize(card);
    const StreamGuard consuming(card, consumer);
    EXPECT_THAT(result, holds({1, 16, 81}));
  }
}

TEST_F(Streams, ThreadsCallAtOnceAndKeepTheirContext) {
  const auto work = [](float value) {
    for (int round = 0; round < 20; ++round) {
      EXPECT_THAT(sum(square(floats({value, 1}))), holds({value * value + 1}));
    }
    CUcontext current = nullptr;
    ASSERT_CUDA(cuda::Driver::get().current_context(&current));
    EXPECT_EQ(current, nullptr);
  };
  const std::jthread first(work, 2), second(work, 3), third(work, 4);
}

TEST_F(Streams, CallsCanBeCapturedAndReplayed) {
  const HostContext host;
  CUstream stream = host.new_stream();
  Tensor of_default_stream = floats({1});
  const StreamGuard guard(card, stream);
  const Tensor x = Tensor::empty({20000}, DType::float32, card);
  Tensor of_this_stream = floats({1});
  Tensors total = {Tensor::empty({}, DType::float32, card)};
  const Function function = jit(many_kernels, false);

  const CapturedGraph graph(stream, [&] {
    of_default_stream = of_this_stream = {};
    for (int round = 0; round < 4; ++round)
      total[0].copy_from(function(Tensors{-x, Tensor::scalar(3.0)})[0]);
    EXPECT_THAT([&] { x.to_vector<float>(); }, throws_with("captured"));
    empty_caches();
  });
  for (const double value : {0.125, 0.25}) {
    x.copy_from(Tensor::full({20000}, Tensor::scalar(value), DType::float32, card));
    graph.replay();
    EXPECT_THAT(total[0], holds({20000 * value * value * 3}));
  }
}

TEST_F(Streams, AReplayedFunctionFollowsItsInputsAndStream) {
  const HostContext host;
  const Function function = jit(many_kernels, false);
  const Tensor x = Tensor::empty({9000}, DType::float32, card);
  const auto expect_right = [&](const Tensor& input, int value, int scale) {
    input.copy_from(Tensor::full({9000}, Tensor::scalar(value), DType::float32, card));
    const Tensors results = function(Tensors{input, Tensor::scalar(double(scale))});
    EXPECT_THAT(results[0], holds({9000.0 * value * value * scale}));
  };
  for (CUstream stream : {CUstream{}, host.new_stream()}) {
    synchronize(card);
    const StreamGuard guard(card, stream);
    for (int value = 0; value < 5; ++value) expect_right(x, value, 2);
    for (int scale = 0; scale < 3; ++scale) expect_right(x, 3, scale);
    expect_right(shifted(Tensor::empty({9001}, DType::float32, card), {9000}), 5, 1);
  }

  // Queued replays keep their own scalars.
  Tensors results;
  for (const double scale : {1, 2, 3, 4})
    results.push_back(function(Tensors{x, Tensor::scalar(scale)})[0]);
  for (int i = 0; i < 4; ++i) EXPECT_THAT(results[i], holds({81000.0 * (i + 1)}));

  const auto work = [&](int value) {
    const Tensor own = Tensor::empty({9000}, DType::float32, card);
    for (int round = 0; round < 10; ++round) expect_right(own, value, round);
  };
  const std::jthread first(work, 2), second(work, 3);
}

TEST_F(Memory, IsCountedCachedAndGivenBack) {
  constexpr int64_t bytes = 128 << 20;
  const int64_t before = memory_stats(card).in_use;
  reset_peak_memory(card);
  {
    const Tensor x = Tensor::empty({bytes}, DType::uint8, card);
    EXPECT_EQ(memory_stats(card).in_use, before + bytes);
  }
  synchronize(card);
  EXPECT_EQ(memory_stats(card).in_use, before);
  EXPECT_EQ(memory_stats(card).peak, before + bytes);
  EXPECT_GE(memory_stats(card).cached, bytes);
  empty_caches();
  EXPECT_LT(memory_stats(card).cached, bytes);
}

TEST_F(Memory, RunningOutIsAnErrorAndTheNextCallWorks) {
  EXPECT_THAT([] { Tensor::empty({int64_t{1} << 40}, DType::uint8, card); },
              testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::out_of_memory)));
  EXPECT_THAT(square(floats({3})), holds({9}));
}

TEST_F(OnCard, AKernelForAnotherArchitectureIsAnErrorThatNamesBoth) {
  const int architecture = cuda::CardInfo(0).architecture;
  if (is_stand_in() || architecture == 75) GTEST_SKIP() << "needs a real card that is not sm_75";
  const Op& op = *load_plugin(OTHER_CARD_PLUGIN).find("Seven");
  EXPECT_THAT([&] { call(op, {floats({0})}); },
              throws_with("sm_75.*sm_" + std::to_string(architecture)));
  EXPECT_THAT(call(op, {floats({0}, {})}), holds({7}));
  EXPECT_THAT(square(floats({3})), holds({9}));
}

TEST_F(OnCard, AnAbsentCardIsAnError) {
  EXPECT_THAT([] { require_device({DeviceKind::cuda, 99}); }, throws_with("cuda:99"));
}

}  // namespace
}  // namespace opdock
