// What every fuzzer asks of its parser: no crash, and no refusal but an opdock::Error.
#pragma once

#include <opdock/error.hpp>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace opdock::fuzz {

/// Each program defines this.
void try_input(std::string_view input);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

/// Whether `work` ended without a refusal.
template <class Work>
bool is_accepted(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    require(*error.what() != '\0', "a refusal has a message");
    return false;
  }
}

}  // namespace opdock::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): a program has one unit that includes this
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  opdock::fuzz::try_input({data, size});
  return 0;
}
