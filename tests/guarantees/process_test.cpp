// What happens to the process around a call: forks, exits, failures on other threads.
#include <opdock/c_api.h>

#include <pthread.h>

#include <list>
#include <thread>

#include "runtime/cpu/threads.hpp"
#include "runtime/kernel_state.hpp"
#include "tests/guarantees/support.hpp"

namespace opdock::test {
namespace {

using namespace std::chrono_literals;

/// Each of its death tests starts a new process, in which opdock has done nothing yet.
class NewProcess : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

/// Traces and differentiates. Returns whether the result is wrong.
bool miscalculates_at(int64_t count) {
  const Function function = jit([](Inputs in) { return Tensors{sum(square(in[0]))}; });
  return sum(grad(function, Tensors{ones(count)})[0]).to_vector<int64_t>()[0] != 2 * count;
}

/// With the block cache and the threads too.
bool miscalculates() { return miscalculates_at(1 << 17); }

void start_calling(std::atomic<int>& calls) {
  std::thread([&calls] {
    while (!miscalculates()) ++calls;
    std::abort();
  }).detach();
}

TEST_F(NewProcess, MayForkDuringAnotherThreadsFirstCall) {
  const auto run = [] {
    static std::atomic<bool> is_forking = false;
    const auto let_the_other_thread_in = [] {
      is_forking = true;
      std::this_thread::sleep_for(100ms);
    };
    pthread_atfork(let_the_other_thread_in, nullptr, nullptr);
    find_op("Square");
    Tensor::empty({1 << 10}, DType::float32);
    std::thread other([] {
      while (!is_forking) std::this_thread::yield();
      miscalculates_at(1);
    });
    const int status = in_child(miscalculates);
    other.join();
    std::exit(status);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST_F(NewProcess, MayForkAndExitWhileOtherThreadsCall) {
  const auto run = [] {
    static std::atomic<int> calls = 0;
    for (int thread = 0; thread < 2; ++thread) start_calling(calls);
    int status = 0;
    for (int round = 0; round < 10 || calls < 20; ++round) status |= in_child(miscalculates);
    std::exit(status);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

TEST(Process, AThrowOnAnyThreadComesBackToItsOwnCaller) {
  const Plugin& plugin = load_plugin(FAULTS_PLUGIN);
  const auto work = [&](const std::string& how, ErrorKind kind, const char* text) {
    const Op& op = *plugin.find("Fail");
    for (int round = 0; round < 50; ++round) {
      const Attrs failing(op, {{"how", how}, {"in_loop", true}});
      EXPECT_THAT(error_of(kind, [&] { call(op, {floats({1})}, failing); }), HasSubstr(text));
      EXPECT_THAT(call(op, {floats({1})}, Attrs(op, {{"in_loop", true}})), holds({1}));
    }
  };
  const std::jthread first(work, "runtime_error", ErrorKind::runtime, "gave up"),
      second(work, "invalid_argument", ErrorKind::value, "dislikes x"),
      third(work, "bad_alloc", ErrorKind::out_of_memory, "Fail");
}

// A kernel may hold a lock, or use a thread_local buffer, across a loop of its own.
TEST(Process, AThreadThatWaitsForItsLoopDoesNoOtherWork) {
  static thread_local int depth = 0;
  std::atomic<int> reentries = 0;
  const auto work = [&] {
    for (int round = 0; round < 40; ++round) {
      cpu::LoopPace outer{.nanoseconds = 1e9F};
      cpu::parallel_for(3 + round % 4, outer, [&](int64_t /*begin*/, int64_t /*end*/) {
        reentries += ++depth > 1;
        cpu::LoopPace inner;
        cpu::parallel_for(2, inner, [](int64_t begin, int64_t /*end*/) {
          std::this_thread::sleep_for(begin == 0 ? 200us : 600us);
        });
        --depth;
      });
    }
  };
  std::jthread other(work);
  work();
  other.join();
  EXPECT_EQ(reentries, 0);
}

// Evicting a state waits for its stream, which the host may have destroyed unless it is in use.
TEST(Process, AStateIsEvictedOnlyFromTheStreamInUse) {
  static std::vector<void*> destroyed;
  static char gone = 0, in_use = 0;
  destroyed.clear();
  const OpdockKernel kernel = {
      .create_state = [](const OpdockCall* call, void** state) -> OpdockStatus {
        *state = call->stream;
        return OPDOCK_OK;
      },
      .destroy_state = [](void* state) { destroyed.push_back(state); }};
  const KernelSchema schema;
  const Attrs::Bound attrs;
  for (const auto& [stream, count] : {std::pair(&gone, 1), std::pair(&in_use, 258)}) {
    std::list<KernelState> at_once;
    for (int index = 0; index < count; ++index) {
      at_once.emplace_back(kernel, schema, attrs, Device{}, OpdockCall{.stream = stream});
    }
  }
  EXPECT_EQ(destroyed, std::vector<void*>(2, &in_use));
}

TEST(Process, RunningOutOfMemoryIsAStatusAndTheNextCallWorks) {
  const std::array<int64_t, 1> shape = {int64_t{1} << 58};
  const Tensor endless = floats({1}).view(shape, {0});
  EXPECT_THAT(error_of(ErrorKind::out_of_memory, [&] { square(endless); }), HasSubstr("cpu"));
  const OpdockTensor type = {
      nullptr, {OPDOCK_DEVICE_CPU, 0}, 1, to_abi(DType::float32), shape.data()};
  OpdockTensorHandle handle = nullptr;
  EXPECT_EQ(opdock_tensor_empty(&type, &handle), OPDOCK_OUT_OF_MEMORY);
  EXPECT_EQ(handle, nullptr);
  EXPECT_FALSE(miscalculates());
}

}  // namespace
}  // namespace opdock::test
