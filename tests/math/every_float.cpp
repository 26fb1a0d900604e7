// Checks the float functions at every float: every_float [FUNCTION]...
#include <fmt/core.h>
#include <tbb/blocked_range.h>
#include <tbb/parallel_reduce.h>

#include <bit>
#include <cstdio>
#include <set>

#include "functions.hpp"

namespace {

using opdock::test::Function;

struct Worst {
  double ulps = 0;
  float x = 0, y = 0;
};

Worst worse(const Worst& a, const Worst& b) { return b.ulps > a.ulps ? b : a; }

/// pow gets one exponent per base, spread so that the results cover the range of float.
float exponent_for(uint32_t bits) {
  const auto mixed = static_cast<int32_t>(bits * 0x9e3779b9U);
  const float base = std::bit_cast<float>(bits);
  const float exponent = static_cast<float>(mixed) * 0x1p-31F * 152 / std::log2(std::abs(base));
  return base < 0 ? std::rint(exponent) : exponent;
}

constexpr int64_t block_size = 4096;

Worst check_block(const Function<float>& function, int64_t block) {
  const bool is_binary = function.name == "pow";
  float x[block_size], y[block_size], result[block_size];
  for (int64_t i = 0; i < block_size; ++i) {
    const auto bits = static_cast<uint32_t>(block * block_size + i);
    x[i] = std::bit_cast<float>(bits);
    y[i] = is_binary ? exponent_for(bits) : 0;
  }
  function.loops.back()(x, y, result, block_size);
  Worst worst;
  for (int64_t i = 0; i < block_size; ++i) {
    worst =
        worse(worst, {opdock::test::ulps(result[i], function.reference(x[i], y[i])), x[i], y[i]});
  }
  return worst;
}

Worst check(const Function<float>& function) {
  return tbb::parallel_reduce(
      tbb::blocked_range<int64_t>(0, (int64_t{1} << 32) / block_size), Worst{},
      [&](const tbb::blocked_range<int64_t>& blocks, Worst worst) {
        for (int64_t block = blocks.begin(); block != blocks.end(); ++block) {
          worst = worse(worst, check_block(function, block));
        }
        return worst;
      },
      worse);
}

}  // namespace

int main(int count, char** arguments) {
  std::set<std::string> wanted(arguments + 1, arguments + count);
  bool passed = true;
  for (const auto& function : opdock::test::functions<float>()) {
    if (count > 1 && wanted.erase(function.name) == 0) continue;
    const Worst worst = check(function);
    fmt::print("{:8} {:.2f} ULP at {}{}\n", function.name, worst.ulps, worst.x,
               worst.y != 0 ? fmt::format(", {}", worst.y) : "");
    std::fflush(stdout);
    passed = passed && worst.ulps <= opdock::test::allowed_ulps;
  }
  for (const std::string& name : wanted) fmt::print(stderr, "no function is named {}\n", name);
  return passed && wanted.empty() ? 0 : 1;
}
