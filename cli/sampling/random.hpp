#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <string_view>

namespace opdock::cli {

/// Gives the same numbers with every standard library, which the standard distributions do not.
class Random {
 public:
  /// Each `purpose` has numbers of its own, so leaving out one check does not change another.
  Random(uint64_t seed, std::string_view purpose) {
    for (const char letter : purpose) seed = seed * 1099511628211U + uint8_t(letter);
    engine_.seed(seed);
  }

  uint64_t bits() { return engine_(); }
  int64_t below(int64_t bound) { return int64_t(bits() % uint64_t(bound)); }
  bool one_in(int64_t count) { return below(count) == 0; }
  double between(double low, double high) {
    const double share = double(bits() >> 11) * 0x1p-53;
    return low * (1 - share) + high * share;
  }

  template <class Items>
  auto pick(const Items& items) {
    return items[below(std::ssize(items))];
  }

  template <class Items>
  void shuffle(Items& items) {
    for (int64_t left = std::ssize(items); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace opdock::cli
