// Breaks each of the stand-in's rules on purpose. It is linked once as 8.1 and once as 9.x.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cmath>
#include <thread>

#include "tests/ascend/stand_in_fixture.hpp"

namespace stand_in {
namespace {

TEST_F(StandIn, WorksOnlyBetweenInitAndFinalize) {
  uint32_t count = 0;
  aclStandInReset();
  EXPECT_TRUE(violates(aclrtGetDeviceCount(&count), "before aclInit"));
  EXPECT_EQ(aclInit(nullptr), 0);
  EXPECT_EQ(aclInit(nullptr), 100002);
  EXPECT_EQ(aclFinalize(), 0);
  EXPECT_EQ(aclFinalize(), 100037);
  EXPECT_TRUE(violates(aclrtGetDeviceCount(&count), "after aclFinalize"));
  EXPECT_EQ(aclInit(nullptr), is_version_9() ? 0 : 100002);
}

TEST_F(StandIn, AThreadNeedsAContext) {
  void* memory = allocate(4);
  void* context = nullptr;
  ASSERT_EQ(aclrtGetCurrentContext(&context), 0);
  std::thread([&] {
    void* other = nullptr;
    EXPECT_EQ(aclrtMalloc(&other, 4, huge_first), 107002);
    EXPECT_EQ(aclrtMemsetAsync(memory, 4, 0, 4, nullptr), 107002);
    EXPECT_EQ(aclrtSynchronizeDevice(), 107002);
    EXPECT_EQ(aclrtSetCurrentContext(nullptr), 100000);
    EXPECT_EQ(aclrtSetCurrentContext(context), 0);
    EXPECT_EQ(aclrtSynchronizeDevice(), 0);
  }).join();
  EXPECT_EQ(aclrtSetDevice(1), 0);
  EXPECT_EQ(aclrtSetDevice(2), 107001);
  EXPECT_EQ(aclrtSetDevice(-1), 107001);
}

TEST_F(StandIn, HandlesAndMemoryStayWithTheirOwner) {
  void* memory = allocate(4);
  void* stream = new_stream();
  void* destroyed = new_stream();
  ASSERT_EQ(aclrtDestroyStream(destroyed), 0);
  EXPECT_TRUE(violates(aclrtSynchronizeStream(destroyed), "destroyed"));
  ASSERT_EQ(aclrtSetDevice(1), 0);
  EXPECT_EQ(aclrtMemsetAsync(allocate(4), 4, 0, 4, stream), 107003);
  EXPECT_EQ(aclrtSynchronizeStream(stream), is_version_9() ? 0 : 107003);
  EXPECT_TRUE(violates(aclrtMemsetAsync(memory, 4, 0, 4, nullptr), "of device 0"));
  EXPECT_TRUE(violates(aclrtResetDevice(0), "still has streams"));
}

TEST_F(StandIn, DeviceMemoryIsUnreadableBarelyAlignedJunk) {
  void* memory = allocate(4);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 128, 64u);
  EXPECT_GT(download<float>(memory, 1)[0], 1e30f);
  EXPECT_DEATH(*static_cast<volatile char*>(memory) = 0, "");
}

TEST_F(StandIn, QueuedWorkRunsOnlyAtASynchronise) {
  void* memory = allocate(4);
  int32_t value = 1;
  StreamStatus status{};
  ASSERT_EQ(aclrtMemsetAsync(memory, 4, 0, 4, nullptr), 0);
  EXPECT_TRUE(violates(aclrtMemcpy(&value, 4, memory, 4, device_to_host), "does not wait"));
  EXPECT_TRUE(violates(aclrtMemset(memory, 4, 0, 4), "does not wait"));
  EXPECT_TRUE(violates(aclrtFree(memory), "does not wait"));
  ASSERT_EQ(aclrtStreamQuery(nullptr, &status), 0);
  EXPECT_EQ(status, 1);
  EXPECT_EQ(download<int32_t>(memory, 1)[0], 0);
  EXPECT_EQ(aclrtFree(memory), 0);
}

TEST_F(StandIn, OnlyEventsOrderStreams) {
  void* memory = allocate(4);
  void* stream = new_stream();
  void *event = nullptr, *unwaitable = nullptr;
  ASSERT_EQ(aclrtMemsetAsync(memory, 4, 1, 4, stream), 0);
  EXPECT_TRUE(violates(aclrtMemsetAsync(memory, 4, 2, 1, nullptr), "races"));
  ASSERT_EQ(aclrtCreateEventExWithFlag(&unwaitable, event_time_line), 0);
  ASSERT_EQ(aclrtRecordEvent(unwaitable, stream), 0);
  EXPECT_TRUE(violates(aclrtStreamWaitEvent(nullptr, unwaitable), "SYNC"));
  ASSERT_EQ(aclrtCreateEvent(&event), 0);
  ASSERT_EQ(aclrtRecordEvent(event, stream), 0);
  EXPECT_TRUE(violates(aclrtRecordEvent(event, stream), "recorded again"));
  ASSERT_EQ(aclrtStreamWaitEvent(nullptr, event), 0);
  ASSERT_EQ(aclrtDestroyEvent(event), 0);
  ASSERT_EQ(aclrtMemsetAsync(memory, 4, 2, 1, nullptr), 0);
  EXPECT_EQ(download<int32_t>(memory, 1)[0], 0x01010102);
}

TEST_F(StandIn, RefusesBadAllocationsAndFrees) {
  void* pinned = nullptr;
  EXPECT_EQ(aclrtMalloc(&pinned, 0, huge_first), 100000);
  EXPECT_EQ(aclrtFree(nullptr), 100000);
  ASSERT_EQ(aclrtMallocHost(&pinned, 64), 0);
  char* memory = allocate(128);
  EXPECT_TRUE(violates(aclrtFree(memory + 64), "not the start"));
  EXPECT_TRUE(violates(aclrtFree(pinned), "other allocator"));
  EXPECT_TRUE(violates(aclrtFreeHost(memory), "other allocator"));
  ASSERT_EQ(aclrtFree(memory), 0);
  EXPECT_TRUE(violates(aclrtFree(memory), "not the start"));
}

TEST_F(StandIn, RefusesBadCopies) {
  char host[256] = {};
  char *a = allocate(128), *b = allocate(128);
  EXPECT_EQ(aclrtMemcpy(a, 4, host, 8, host_to_device), 107000);
  EXPECT_EQ(aclrtMemcpyAsync(host, 4, host + 4, 4, host_to_host, nullptr), 207000);
  EXPECT_TRUE(violates(aclrtMemcpy(a, 256, host, 256, host_to_device), "past its allocation"));
  EXPECT_TRUE(violates(aclrtMemcpy(a, 4, host, 4, device_to_host), "contradicts"));
  EXPECT_TRUE(violates(aclrtMemcpy(a, 4, host, 0, host_to_device), "count of 0"));
  EXPECT_TRUE(violates(aclrtMemcpyAsync(a, 4, host, 4, host_to_device, nullptr), "pageable"));
  EXPECT_TRUE(violates(aclrtMemcpyAsync(a + 32, 4, b, 4, device_to_device, nullptr), "aligned"));
  EXPECT_EQ(aclrtMemcpyAsync(a + 64, 4, b, 4, device_to_device, nullptr), 0);
}

TEST_F(StandIn, RefusesBadTensorMemory) {
  alignas(32) float host[4] = {};
  char *memory = allocate(64), *freed = allocate(16);
  ASSERT_EQ(aclrtFree(freed), 0);
  const auto negate = [&](void* data, int64_t stride, int64_t offset, int64_t storage) {
    const int64_t size = 4;
    return plan(aclnnNegGetWorkspaceSize,
                aclCreateTensor(&size, 1, float32, &stride, offset, format_nd, &storage, 1, data),
                tensor({4}));
  };
  EXPECT_EQ(negate(memory + 32, 2, 1, 8), 0);
  EXPECT_TRUE(violates(negate(host, 1, 0, 4), "not device memory"));
  EXPECT_TRUE(violates(negate(freed, 1, 0, 4), "not in a live allocation"));
  EXPECT_TRUE(violates(negate(memory + 4, 1, 0, 4), "aligned to 32"));
  EXPECT_TRUE(violates(negate(memory, -1, 3, 4), "negative"));
  EXPECT_TRUE(violates(negate(memory + 32, 1, -1, 4), "negative"));
  EXPECT_TRUE(violates(negate(memory, 1, 1, 4), "past its storage"));
  EXPECT_TRUE(violates(negate(memory, 1, 0, 17), "past its allocation"));
  EXPECT_TRUE(violates(plan(aclnnInplaceCopyGetWorkspaceSize, tensor({2, 8}, float32, memory),
                            tensor({8}, float32, memory + 32)),
                       "partly overlaps"));
}

TEST_F(StandIn, FirstPhaseChecksArguments) {
  const std::vector<int64_t> rank_9(9, 1);
  EXPECT_EQ(plan(aclnnNegGetWorkspaceSize, nullptr, tensor({2})), 161001);
  EXPECT_EQ(plan(aclnnNegGetWorkspaceSize, tensor(rank_9), tensor(rank_9)), 161002);
  EXPECT_EQ(plan(aclnnNegGetWorkspaceSize, tensor({2}, uint8), tensor({2}, uint8)), 161002);
  EXPECT_EQ(plan(aclnnTanhGetWorkspaceSize, tensor({2}, float64), tensor({2}, float64)), 161002);
  EXPECT_EQ(plan(aclnnLogGetWorkspaceSize, tensor({}), tensor({})), 161002);
  EXPECT_EQ(plan(aclnnMulGetWorkspaceSize, tensor({2}), tensor({3}), tensor({3})), 161002);
  EXPECT_EQ(plan(aclnnMulGetWorkspaceSize, tensor({2}), tensor({2}), tensor({1, 2})), 161002);
  EXPECT_EQ(plan(aclnnMulGetWorkspaceSize, tensor({2}), tensor({2}), tensor({2}, int32)), 161002);
  for (DataType type : {float32, float64}) {
    EXPECT_EQ(plan(aclnnMulGetWorkspaceSize, tensor({2, 1, 2, 1, 2, 1}, type),
                   tensor({1, 2, 1, 2, 1, 2}, type), tensor({2, 2, 2, 2, 2, 2}, type)),
              type == float32 ? 0 : 161002);
  }
  float one = 1;
  EXPECT_EQ(plan(aclnnAddGetWorkspaceSize, tensor({2}, int32), tensor({2}, int32),
                 aclCreateScalar(&one, float32), tensor({2}, int32)),
            161002);
  for (const auto& axes : {integers({2}), integers({-3}), integers({0, -2})}) {
    EXPECT_EQ(plan(aclnnAmaxGetWorkspaceSize, tensor({2, 2}), axes, false, tensor({2})), 161002);
  }
  EXPECT_EQ(plan(aclnnAmaxGetWorkspaceSize, tensor({0, 2}), integers({0}), false, tensor({2})),
            161002);
}

TEST_F(StandIn, ExecutorsAndDescriptorsAreUsedOnce) {
  aclTensor *x = tensor({2}), *y = tensor({2});
  ASSERT_EQ(plan(aclnnNegGetWorkspaceSize, x, y), 0);
  EXPECT_EQ(launch(aclnnNeg), 0);
  EXPECT_TRUE(violates(launch(aclnnNeg), "used up"));
  ASSERT_EQ(plan(aclnnNegGetWorkspaceSize, x, y), 0);
  EXPECT_TRUE(violates(launch(aclnnAbs), "from aclnnNeg"));
  ASSERT_EQ(plan(aclnnNegGetWorkspaceSize, x, y), 0);
  ASSERT_EQ(aclSetAclOpExecutorRepeatable(executor), 0);
  EXPECT_EQ(launch(aclnnNeg), 0);
  EXPECT_EQ(launch(aclnnNeg), 0);
  ASSERT_EQ(aclDestroyTensor(x), 0);
  EXPECT_TRUE(violates(launch(aclnnNeg), "destroyed before"));
  EXPECT_TRUE(violates(aclDestroyTensor(x), "destroyed"));
  ASSERT_EQ(aclDestroyTensorList(aclCreateTensorList(&y, 1)), 0);
  EXPECT_TRUE(violates(aclDestroyTensor(y), "destroyed"));
  x = tensor({2});
  aclTensor* twice[2] = {x, x};
  EXPECT_TRUE(violates(aclDestroyTensorList(aclCreateTensorList(twice, 2)), "destroyed"));
}

TEST_F(StandIn, ChecksAndOverwritesTheWorkspace) {
  aclTensor *x = tensor({2}), *y = tensor({2});
  ASSERT_EQ(plan(aclnnNegGetWorkspaceSize, x, y), 0);
  EXPECT_EQ(workspace_size, 0u);
  ASSERT_EQ(plan(aclnnMulGetWorkspaceSize, x, x, y), 0);
  const uint64_t size = workspace_size;
  ASSERT_GT(size, 0u);
  const auto multiply = [&](void* workspace, uint64_t given) {
    EXPECT_EQ(plan(aclnnMulGetWorkspaceSize, x, x, y), 0);
    return aclnnMul(workspace, given, executor, nullptr);
  };
  std::vector<char> host(size);
  void* workspace = upload(host);
  EXPECT_EQ(multiply(nullptr, size), 161001);
  EXPECT_TRUE(violates(multiply(workspace, size - 1), "too short"));
  EXPECT_TRUE(violates(multiply(allocate(size - 1), size), "past its allocation"));
  EXPECT_TRUE(violates(multiply(host.data(), size), "not device memory"));
  ASSERT_EQ(multiply(workspace, size), 0);
  EXPECT_TRUE(violates(aclrtFree(workspace), "does not wait"));
  EXPECT_NE(download<char>(workspace, size), host);
}

TEST_F(StandIn, ModelsTheChipAndTheVersion) {
  const auto square = reinterpret_cast<decltype(&aclnnSquareGetWorkspaceSize)>(
      dlsym(RTLD_DEFAULT, "aclnnSquareGetWorkspaceSize"));
  EXPECT_EQ(square != nullptr, is_version_9());
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "aclnnAddN") != nullptr, is_version_9());
  if (!square) return;
  EXPECT_EQ(plan(square, tensor({2}), tensor({2})), 161002);
  setenv("ASCEND_STAND_IN_CHIP", "Ascend950PR", 1);
  SetUp();
  unsetenv("ASCEND_STAND_IN_CHIP");
  EXPECT_EQ(plan(square, tensor({2}), tensor({2})), 0);
}

TEST_F(StandIn, KeepsTheQuirksOfTheOperators) {
  void* result = allocate(8);
  const auto divide = [&](int64_t a, int64_t b, int mode) {
    plan(aclnnDivModGetWorkspaceSize, tensor({1}, int64, upload<int64_t>({a})),
         tensor({1}, int64, upload<int64_t>({b})), mode, tensor({1}, int64, result));
    return launch(aclnnDivMod);
  };
  ASSERT_EQ(divide(16777217, 1, 1), 0);
  EXPECT_EQ(download<int64_t>(result, 1)[0], 16777216);
  ASSERT_EQ(divide(16777217, 1, 2), 0);
  EXPECT_EQ(download<int64_t>(result, 1)[0], 16777217);
  ASSERT_EQ(divide(1, 0, 2), 0);
  EXPECT_TRUE(violates(aclrtSynchronizeDevice(), "division by zero"));

  plan(aclnnAmaxGetWorkspaceSize, tensor({2, 2}, float32, upload<float>({1, NAN, 7, 2})),
       integers({}), false, tensor({}, float32, result));
  ASSERT_EQ(launch(aclnnAmax), 0);
  EXPECT_EQ(download<float>(result, 1)[0], 7);

  plan(aclnnCastGetWorkspaceSize, tensor({2}, int32, upload<int32_t>({257, 4097})), int8,
       tensor({2}, int8, result));
  ASSERT_EQ(launch(aclnnCast), 0);
  EXPECT_EQ(download<int8_t>(result, 2)[0], 1);
  EXPECT_NE(download<int8_t>(result, 2)[1], 1);
}

TEST_F(StandIn, NormalisesRows) {
  void *y = allocate(8), *rstd = allocate(4), *dgamma = allocate(8);
  aclTensor* x = tensor({1, 2}, float32, upload<float>({1, 7}));
  aclTensor* gamma = tensor({2}, float32, upload<float>({10, 5}));
  plan(aclnnRmsNormGetWorkspaceSize, x, gamma, 0.0, tensor({1, 2}, float32, y),
       tensor({1, 1}, float32, rstd));
  ASSERT_EQ(launch(aclnnRmsNorm), 0);
  EXPECT_EQ(download<float>(y, 2), (std::vector<float>{2, 7}));
  plan(aclnnRmsNormGradGetWorkspaceSize, tensor({1, 2}, float32, upload<float>({1, 0})), x,
       tensor({1}, float32, rstd), gamma, tensor({1, 2}, float32, y), tensor({2}, float32, dgamma));
  ASSERT_EQ(launch(aclnnRmsNormGrad), 0);
  EXPECT_FLOAT_EQ(download<float>(y, 2)[0], 1.96f);
  EXPECT_FLOAT_EQ(download<float>(y, 2)[1], -0.28f);
  EXPECT_EQ(download<float>(dgamma, 2), (std::vector<float>{0.2f, 0}));
}

TEST_F(StandIn, ErrorTextIsPerThreadAndReadOnce) {
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
  ASSERT_EQ(aclrtSetDevice(9), 107001);
  std::thread([] { EXPECT_EQ(aclGetRecentErrMsg(), nullptr); }).join();
  EXPECT_STREQ(aclGetRecentErrMsg(), "aclrtSetDevice: there is no device 9\n");
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
}

TEST_F(StandIn, InjectsFaultsOnce) {
  aclTensor *x = tensor({2}), *y = tensor({2});
  void* memory = nullptr;
  for (const char* step : {"allocation", "plan", "launch", "device"}) aclStandInInject(step, 1);
  EXPECT_EQ(aclrtMalloc(&memory, 4, huge_first), 207001);
  EXPECT_EQ(aclrtMalloc(&memory, 4, huge_first), 0);
  EXPECT_EQ(plan(aclnnNegGetWorkspaceSize, x, y), 561002);
  ASSERT_EQ(plan(aclnnNegGetWorkspaceSize, x, y), 0);
  EXPECT_EQ(launch(aclnnNeg), 361001);
  EXPECT_EQ(aclStandInCount("executors"), 0);
  ASSERT_EQ(plan(aclnnNegGetWorkspaceSize, x, y), 0);
  EXPECT_EQ(launch(aclnnNeg), 0);
  EXPECT_EQ(aclrtSynchronizeStream(nullptr), 507015);
  EXPECT_EQ(aclrtSynchronizeStream(nullptr), 0);
}

TEST_F(StandIn, FinalizeReportsWhatIsLeft) {
  void *event = nullptr, *context = nullptr;
  aclTensor* x = tensor({2});
  ASSERT_EQ(plan(aclnnNegGetWorkspaceSize, x, x), 0);
  ASSERT_EQ(aclrtMemsetAsync(allocate(4), 4, 0, 4, new_stream()), 0);
  ASSERT_EQ(aclrtCreateEvent(&event), 0);
  ASSERT_EQ(aclrtCreateContext(&context, 1), 0);
  EXPECT_TRUE(violates(aclFinalize(),
                       "allocations=2 streams=1 events=1 contexts=1 descriptors=1 executors=1 "
                       "queued=1 device references=1"));
}

TEST_F(StandIn, StrictExitFailsAProcessThatIgnoredAStatus) {
  const auto leave = [](bool finalizes, bool breaks_a_rule) {
    setenv("ASCEND_STAND_IN_STRICT_EXIT", "1", 1);
    if (breaks_a_rule) aclrtResetDevice(1);
    aclrtResetDevice(0);
    if (finalizes) aclFinalize();
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, not a fork
  EXPECT_EXIT(leave(true, false), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(leave(false, false), testing::ExitedWithCode(70), "never called aclFinalize");
  EXPECT_EXIT(leave(true, true), testing::ExitedWithCode(70), "broke a rule");
}

}  // namespace
}  // namespace stand_in
