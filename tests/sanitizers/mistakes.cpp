// Makes the named mistake, to show that the runtime's caches and threads do not hide it.
#include <opdock/runtime.hpp>

#include <map>
#include <thread>

#include "runtime/cpu/threads.hpp"

namespace {

opdock::Tensor floats(int64_t count) {
  return opdock::Tensor::empty({count}, opdock::DType::float32);
}

void overrun(int64_t count) {
  const opdock::Tensor tensor = floats(count);
  static_cast<float*>(tensor.data())[count] = 1;
}

void use_after_release() {
  auto* data = static_cast<float*>(floats(1000).data());
  data[0] = 1;
}

void leak() {
  for (int count = 0; count < 10; ++count) floats(3).release();
}

void race() {
  int64_t total = 0;
  opdock::cpu::LoopPace pace;
  opdock::cpu::parallel_for(2, pace, [&](int64_t begin, int64_t /*end*/) {
    total += begin;
    std::this_thread::sleep_for(std::chrono::seconds(1));  // so another thread takes the other part
  });
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string_view, void (*)()> mistakes = {{"small_overrun", [] { overrun(3); }},
                                                           {"large_overrun", [] { overrun(1000); }},
                                                           {"use_after_release", use_after_release},
                                                           {"leak", leak},
                                                           {"race", race}};
  mistakes.at(words[count - 1])();
}
