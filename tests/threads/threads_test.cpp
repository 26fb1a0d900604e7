// Everything that is promised to be thread-safe, at once. `./dev test threads` runs this under
// ThreadSanitizer. The counters are relaxed, so that the test itself orders nothing.
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "tests/runtime/support.hpp"

namespace opdock::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::Each;
using testing::ElementsAre;

constexpr int least_rounds = 100;
constexpr int64_t parallel_size = 1 << 15;

/// Repeats each job on a thread of its own, until the slowest has had its rounds.
class Crowd {
 public:
  using Job = std::function<void(int round)>;

  void add(const std::string& name, int threads, const Job& job) {
    for (int thread = 0; thread < threads; ++thread) members_.push_back({name, job});
  }

  void run() {
    unfinished_ = int(members_.size());
    std::vector<std::jthread> threads;
    threads.reserve(members_.size());
    for (Member& member : members_) threads.emplace_back([&] { repeat(member); });
    threads.clear();
    std::map<std::string, int> rounds;
    for (const Member& member : members_) rounds[member.name] += member.rounds;
    for (const auto& [name, count] : rounds) std::printf("%8d rounds: %s\n", count, name.c_str());
  }

 private:
  struct Member {
    std::string name;
    Job job;
    int rounds = 0;
  };

  void repeat(Member& member) {
    while (unfinished_.load(std::memory_order_relaxed) > 0) {
      EXPECT_EQ(error_of([&] { member.job(member.rounds); }), "no error") << member.name;
      if (++member.rounds == least_rounds) unfinished_.fetch_sub(1, std::memory_order_relaxed);
      if (member.rounds > least_rounds) std::this_thread::yield();
    }
  }

  std::vector<Member> members_;
  std::atomic<int> unfinished_ = 0;
};

/// Passes tensors on, so that one thread makes what another frees.
class Mailbox {
 public:
  Tensor exchange(Tensor tensor) {
    const std::lock_guard lock(mutex_);
    return std::exchange(held_, std::move(tensor));
  }

 private:
  std::mutex mutex_;
  Tensor held_;
};

Tensor bend(const Tensor& x) { return call("Bend", {x}); }
Tensor cube(const Tensor& x) { return call(probe("Cube"), {x}); }

// At [2, 4], the first version of Bend is x * x / 2 + x, and the second x / 2 - 3.
const auto is_bent = AnyOf(ElementsAre(4, 12), ElementsAre(-2, -1));
const auto is_slope_of_bend = AnyOf(ElementsAre(3, 5), ElementsAre(0.5, 0.5));

class Threads : public testing::Test {
 protected:
  Threads() {
    fs::create_directories(folder_);
    install(FIRST_VERSION);
    add_to_search_path(folder_);
  }
  ~Threads() override { fs::remove_all(folder_); }

  void install(const fs::path& version) const {
    fs::copy_file(version, folder_ / "next");
    fs::rename(folder_ / "next", plugin_);
  }

  void add_calls() {
    crowd_.add("call by name", 2, [&](int) { EXPECT_THAT(values(bend(small_)), is_bent); });
    crowd_.add("call a formula", 1, [&](int round) {
      const Tensor y = call("Leaky", {-small_}, {{"slope", double(round % 8)}});
      EXPECT_THAT(values(y), ElementsAre(-2 * (round % 8), -4 * (round % 8)));
    });
    crowd_.add("call in parallel", 2, [&](int) {
      const Tensor sum = call("ReduceSum", {large_ + large_});
      EXPECT_THAT(values(sum), ElementsAre(2 * parallel_size));
    });
    crowd_.add("throw in a parallel loop", 1, [&](int round) {
      const int64_t index = round * int64_t{997} % parallel_size;
      EXPECT_ERROR(call("FailAt", {large_}, {{"index", index}}), "found the bad element");
    });
    crowd_.add("free another thread's tensor", 2, [&](int round) {
      const Tensor received = mailbox_.exchange(ones({1 + round % 300}));
      if (!received) return;
      EXPECT_THAT(values(received), Each(1));
    });
    crowd_.add("call from a new thread", 1, [&](int) {
      std::jthread([&] { EXPECT_THAT(values(small_ * small_), ElementsAre(4, 16)); });
    });
  }

  void add_transforms() {
    crowd_.add("differentiate", 2, [&](int) {
      EXPECT_THAT(values(at(derivative(unary(bend)), small_)), is_slope_of_bend);
    });
    crowd_.add("run a shared graph", 2,
               [&](int) { EXPECT_THAT(values(at(shared_graph_, small_)), is_bent); });
    crowd_.add("differentiate a shared graph", 2, [&](int) {
      EXPECT_THAT(values(at(derivative(shared_cube_), small_)), ElementsAre(12, 48));
    });
    crowd_.add("compile a graph", 2, [&](int round) {
      const Function twice_cubed = unary([](const Tensor& x) { return cube(x) + cube(x); });
      EXPECT_THAT(values(at(jit(derivative(twice_cubed)), ones({1 + round % 70}))), Each(6));
    });
  }

  void add_changes() {
    crowd_.add("replace and reload", 1, [&](int round) {
      install(round % 2 == 0 ? SECOND_VERSION : FIRST_VERSION);
      const Op& op = *reload_plugin(load_plugin(plugin_)).find("Bend");
      EXPECT_EQ(values(call(op, {small_})), round % 2 == 0 ? Floats({-2, -1}) : Floats({4, 12}));
    });
    crowd_.add("load and unload", 1, [&](int) {
      const Plugin& plugin = load_plugin(plugin_);
      unload_plugin(plugin);
      EXPECT_THAT(values(call(*plugin.find("Bend"), {small_})), is_bent);
    });
    crowd_.add("change settings", 1, [&](int round) {
      set_thread_count(1 + round % 4);
      empty_caches();
      EXPECT_GE(memory_stats().in_use, parallel_size * 4);
      EXPECT_FALSE(list_plugins().empty());
    });
  }

  const fs::path folder_ = fs::temp_directory_path() / ("opdock-" + std::to_string(getpid()));
  const fs::path plugin_ = folder_ / "libleft.so";
  const Plugin& probes_ = load_plugin(PROBES_PLUGIN);
  const Tensor small_ = floats({2, 4}), large_ = ones({parallel_size});
  const Function shared_graph_ = jit(unary(bend)), shared_cube_ = jit(unary(cube));
  Mailbox mailbox_;
  Crowd crowd_;
};

TEST_F(Threads, CallDifferentiateAndCompileWhilePluginsChange) {
  add_calls();
  add_transforms();
  add_changes();
  crowd_.run();
}

}  // namespace
}  // namespace opdock::test
