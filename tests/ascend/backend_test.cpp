// The back end and <opdock/ascend.hpp> on the stand-in. It is linked once as 8.1 and once as 9.x.
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <opdock/dlpack.hpp>
#include <opdock/jit.hpp>

#include <numeric>
#include <random>
#include <thread>

#include "runtime/dlpack_abi.hpp"
#include "tests/ascend_stand_in/api.hpp"

namespace opdock {
namespace {

using namespace stand_in;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

constexpr Device card{DeviceKind::ascend, 0}, second_card{DeviceKind::ascend, 1};

class StandInEnvironment : public testing::Environment {
  void SetUp() override {
    Dl_info library;
    ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "aclStandInCount"), &library), 0);
    const auto home = std::filesystem::path(library.dli_fname).parent_path().parent_path();
    setenv("ASCEND_HOME_PATH", home.c_str(), 1);
    setenv("ASCEND_CUSTOM_OPP_PATH", (home / "opp/vendors/example").c_str(), 1);
    load_plugin(ACLNN_CALLS_PLUGIN);
    require_device(card);
  }

  void TearDown() override {
    close_devices();
    EXPECT_EQ(aclStandInCount("violations"), 0) << "something was left over";
    EXPECT_EQ(aclFinalize(), repeated_finalize);
  }
};

const auto* const environment = testing::AddGlobalTestEnvironment(new StandInEnvironment);

class Ascend : public testing::Test {
  void TearDown() override {
    for (const Device device : {card, second_card}) EXPECT_EQ(memory_stats(device).in_use, 0);
    empty_caches();
    for (const char* what : {"violations", "allocations", "events", "descriptors", "executors"}) {
      EXPECT_EQ(aclStandInCount(what), 0) << what;
    }
  }
};

/// A stream as a host framework makes one, in the first card's default context.
struct HostStream {
  HostStream() {
    EXPECT_EQ(aclrtSetDevice(0), 0);
    EXPECT_EQ(aclrtCreateStream(&handle), 0);
  }
  ~HostStream() {
    EXPECT_EQ(aclrtSynchronizeStream(handle), 0);
    EXPECT_EQ(aclrtDestroyStream(handle), 0);
    EXPECT_EQ(aclrtResetDevice(0), 0);
  }

  void* handle = nullptr;
};

Tensor on(Device device, const Floats& values) {
  return Tensor::from(values, {std::ssize(values)}, device);
}

Floats values_of(const Tensor& tensor) { return tensor.to_vector<float>(); }
Tensor square(const Tensor& x) { return call("CusSquare", {x}); }

std::string error_of(ErrorKind kind, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  return "no error";
}

TEST_F(Ascend, ReportsItsCards) {
  EXPECT_THAT(probe_devices(DeviceKind::ascend).devices,
              AllOf(testing::SizeIs(2), Each(HasSubstr("Ascend910B3"))));
  EXPECT_EQ(error_of(ErrorKind::device,
                     [] {
                       require_device({DeviceKind::ascend, 2});
                     }),
            "ascend:2 is not available: CANN sees 2 devices");
}

TEST_F(Ascend, RunsForwardAndBackwardOnEachCard) {
  for (const Device device : {card, second_card}) {
    const Tensor x = on(device, {1, 4, 9});
    EXPECT_THAT(values_of(square(x)), ElementsAre(1, 16, 81));
    const Tensors gradients = grad([](auto in) { return Tensors{square(in[0])}; }, {&x, 1});
    EXPECT_THAT(values_of(gradients[0]), ElementsAre(2, 8, 18));
  }
  EXPECT_THAT(values_of(square(on(card, {3}).to(second_card))), ElementsAre(9));
}

TEST_F(Ascend, QueuesWorkWithoutWaitingAndReusesBlocks) {
  Tensor x = on(card, {1});
  for (int step = 0; step < 50; ++step) x = x * Tensor::scalar(1.0) + Tensor::scalar(2.0);
  EXPECT_GE(aclStandInCount("queued"), 100);
  EXPECT_LE(aclStandInCount("allocations"), 8);
  EXPECT_THAT(values_of(x), ElementsAre(101));
}

TEST_F(Ascend, AGraphReusesItsBuffers) {
  constexpr int64_t count = 4096, bytes = count * 4;
  const Function chain = jit([](auto inputs) {
    Tensor x = inputs[0];
    for (int step = 0; step < 30; ++step) x = x + inputs[0];
    return Tensors{x};
  });
  const Tensor x = on(card, Floats(count, 1));
  reset_peak_memory(card);
  EXPECT_THAT(values_of(chain({&x, 1})[0]), Each(31));
  EXPECT_LE(memory_stats(card).peak, 4 * bytes);
}

TEST_F(Ascend, LeavesTheHostsContextCurrent) {
  void *own = nullptr, *current = nullptr;
  ASSERT_EQ(aclrtCreateContext(&own, 1), 0);
  EXPECT_THAT(values_of(square(on(card, {3}))), ElementsAre(9));
  empty_caches();
  ASSERT_EQ(aclrtGetCurrentContext(&current), 0);
  EXPECT_EQ(current, own);
  EXPECT_EQ(aclrtDestroyContext(own), 0);
}

TEST_F(Ascend, ServesSeveralThreads) {
  const Tensor shared = on(card, {1, 2, 3});
  synchronize(card);
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int number = 0; number < 6; ++number) {
    threads.emplace_back([&, number] {
      const Device device = number % 3 == 1 ? second_card : card;
      std::optional<HostStream> stream;
      if (number % 3 == 2) stream.emplace();
      const StreamGuard guard(device, stream ? stream->handle : nullptr);
      for (int step = 0; step < 40; ++step) {
        const auto shift = float(number + step);
        const Tensor sum = call("ReduceSum", {square(shared.to(device)) + on(device, {shift})});
        EXPECT_THAT(values_of(sum), ElementsAre(14 + 3 * shift));
        if (step % 16 == 0) empty_caches();
      }
    });
  }
}

TEST_F(Ascend, ABlockIsReusedOnlyOnItsOwnStream) {
  const HostStream stream;
  const Tensor x = on(card, {1, 2, 3});
  square(x);  // its result is freed while the work is still queued
  const StreamGuard guard(card, stream.handle);
  EXPECT_THAT(values_of(square(x)), ElementsAre(1, 4, 9));
}

TEST_F(Ascend, ExchangesTensorsThroughDLPack) {
  const HostStream consumer;
  for (const int32_t type : {21, 12}) {
    set_ascend_dlpack_type(type);
    Tensor sum;
    {
      DLManagedTensorVersioned* exported = to_dlpack(square(on(card, {1, 2, 3})), consumer.handle);
      EXPECT_EQ(exported->dl_tensor.device.type, type);
      const StreamGuard guard(card, consumer.handle);
      sum = call("ReduceSum", {from_dlpack(exported)});
    }
    // The consumer has yet to read the exported memory, so these must not be given it.
    Tensors later;
    for (int i = 0; i < 4; ++i) later.push_back(on(card, {0, 0, 0}));
    const StreamGuard guard(card, consumer.handle);
    EXPECT_THAT(values_of(sum), ElementsAre(14));
  }
}

TEST_F(Ascend, TakesViewsAtAnyOffset) {
  Floats counting(20);
  std::iota(counting.begin(), counting.end(), 0);
  const Tensor x = on(card, counting);
  for (int64_t offset = 0; offset < 18; ++offset) {
    EXPECT_THAT(values_of(square(x.view({2}, {1}, offset))),
                ElementsAre(offset * offset, (offset + 1) * (offset + 1)));
  }
}

/// Strides that visit each element of a buffer of 3^rank at most once, in a shuffled order of axes.
Tensor scrambled_view(const Tensor& buffer, const Shape& shape, std::mt19937& random) {
  Shape strides(shape.size());
  int64_t stride = 1, offset = 0;
  for (int64_t& entry : strides) entry = std::exchange(stride, stride * 3);
  std::shuffle(strides.begin(), strides.end(), random);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (random() % 3 != 0) continue;
    offset += (shape[axis] - 1) * strides[axis];
    strides[axis] *= -1;
  }
  return buffer.view(shape, strides, offset);
}

TEST_F(Ascend, CopiesAndFillsAnyLayoutAsTheCpuDoes) {
  std::mt19937 random(7);
  for (const DTypeInfo& info : dtype_table) {
    for (const int rank : {0, 1, 3, 10}) {
      Shape shape(rank);
      for (int64_t& size : shape) size = rank > 3 ? 2 : 1 + int64_t(random() % 3);
      Floats numbers(size_t(std::pow(3, rank)));
      for (float& number : numbers) number = float(random() % 3 == 0 ? 0 : random() % 100);
      const Tensor source = on(Device{}, numbers).to(info.dtype);
      const auto result_on = [&, seed = random()](Device device) {
        std::mt19937 layouts(seed);
        const Tensor target = source.to(device).clone();
        scrambled_view(target, shape, layouts).copy_from(Tensor::scalar(true));
        scrambled_view(target, shape, layouts)
            .copy_from(scrambled_view(source.to(device), shape, layouts));
        return values_of(target);
      };
      EXPECT_TRUE(result_on(card) == result_on(Device{})) << info.name << " of rank " << rank;
    }
  }
}

TEST_F(Ascend, PassesEveryKindOfArgument) {
  const Tensor rows = Tensor::from<float>({1, 7}, {1, 2}, card);
  EXPECT_THAT(values_of(call("Normalize", {rows, on(card, {10, 20})})), ElementsAre(1, 14));
  if (!dlsym(RTLD_DEFAULT, "aclFinalizeReference")) return;  // only 9.x has the example package

  // -(2 * second + 4 * first + bias) / 2 - 1
  const Tensors xs = {on(card, {1, -2}), on(card, {10, -20})};
  const NamedAttr weights("weights", AttrValue(std::vector<double>{2, 4})), order("order", {1, 0});
  EXPECT_THAT(values_of(call("Blend", {xs}, {weights, order})), ElementsAre(-13, 23));
  EXPECT_THAT(values_of(call("Blend", {xs, on(card, {2, 2})},
                             {weights, order, {"activation", std::string("relu")}})),
              ElementsAre(0, 22));
  EXPECT_THAT(error_of(ErrorKind::device,
                       [&] {
                         call("Blend", {xs}, {weights, {"order", {0, 5}}});
                       }),
              AllOf(HasSubstr("Blend"), HasSubstr("161002"), HasSubstr("no such input")));
}

TEST_F(Ascend, NamesAnOperatorThatCannLacks) {
  const auto call_by_name = [](const std::string& name) {
    return call("CallByName", {on(card, {2})}, {{"name", name}});
  };
  EXPECT_THAT(error_of(ErrorKind::device, [&] { call_by_name("aclnnNothing"); }),
              AllOf(HasSubstr("CallByName"), HasSubstr("no function aclnnNothing")));
  EXPECT_THAT(values_of(call_by_name("aclnnNeg")), ElementsAre(-2));
}

TEST_F(Ascend, ReportsAFaultInEitherPhaseAndGoesOn) {
  const Tensor x = on(card, {1, 2, 3});
  const std::pair<const char*, const char*> faults[] = {
      {"plan", "GetWorkspaceSize failed with ACL status 561002"},
      {"launch", "failed with ACL status 361001"}};
  for (const auto& [step, text] : faults) {
    aclStandInInject(step, 1);
    EXPECT_THAT(error_of(ErrorKind::device, [&] { square(x); }),
                AllOf(HasSubstr("CusSquare"), HasSubstr("aclnnMul"), HasSubstr(text),
                      HasSubstr("injected fault")));
    EXPECT_THAT(values_of(square(x)), ElementsAre(1, 4, 9));
    aclStandInInject(step, 1);
    EXPECT_THAT(error_of(ErrorKind::device, [&] { x.clone(); }), HasSubstr(text));
    EXPECT_THAT(values_of(x.clone()), ElementsAre(1, 2, 3));
  }
}

TEST_F(Ascend, ReportsADeviceFaultAtTheNextWait) {
  const Tensor x = on(card, {1, 2, 3});
  for (const bool empties_the_cache_first : {false, true}) {
    aclStandInInject("device", 1);
    const Tensor y = square(x);
    if (empties_the_cache_first) empty_caches();
    EXPECT_THAT(error_of(ErrorKind::device, [&] { values_of(y); }),
                AllOf(HasSubstr("507015"), HasSubstr("injected fault in aclnnMul")));
    EXPECT_THAT(values_of(square(x)), ElementsAre(1, 4, 9));
  }
}

TEST_F(Ascend, TrimsTheCacheBeforeItRunsOutOfMemory) {
  const Tensor x = on(card, {1, 2, 3});
  on(card, Floats(4096));
  ASSERT_GT(memory_stats(card).cached, 0);
  aclStandInInject("allocation", 1);
  const Tensor y = Tensor::empty({3}, DType::float32, card);
  EXPECT_EQ(memory_stats(card).cached, 0);

  EXPECT_THAT(
      error_of(ErrorKind::out_of_memory, [] { Tensor::empty({1L << 40}, DType::int8, card); }),
      AllOf(HasSubstr("ascend:0"), HasSubstr("1099511627776 bytes"), HasSubstr("aclrtMalloc")));

  // With the output given, it is the workspace that fails, between the two phases.
  Tensor output = y;
  aclStandInInject("allocation", 2);
  EXPECT_THAT(error_of(ErrorKind::out_of_memory,
                       [&] {
                         run_into(find_op("CusSquare"), {x}, {}, {&output, 1});
                       }),
              HasSubstr("CusSquare"));
  EXPECT_THAT(values_of(square(x)), ElementsAre(1, 4, 9));
}

}  // namespace
}  // namespace opdock
