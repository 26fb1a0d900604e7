// What authors habitually write in element functions. It must compile for the CPU and as GPU text.
#include <opdock/half.hpp>
#include <opdock/math.hpp>

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

constexpr std::array<float, 4> knots = {-1, 0, 1, 2};

template <class T>
T opdock_math(T x) {
  using namespace opdock;
  return opdock::exp(x) + exp2(x) + expm1(x) + log(x) + log2(x) + log1p(x) + tanh(x) + erf(x) +
         erfc(x) + sin(x) + cos(x) + opdock::pow(x, 2) + opdock::pow(x, x) + sigmoid(x) +
         opdock::rsqrt(x) + opdock::clamp(x, 0, 1) + opdock::mod(x, 3) + opdock::fma(x, 2, 1) +
         opdock::floor(x) + opdock::round(x) + opdock::cast<int8_t>(x) + opdock::div(7, 2) +
         opdock::half(x) + opdock::bfloat16(x) + opdock::isinf(x);
}

template <class T>
T standard_math(T x) {
  static_assert(std::is_same_v<decltype(std::exp(x)), T>);
  static_assert(std::is_same_v<decltype(std::pow(x, 2)), double>);
  assert(!std::isnan(x));
  return std::exp(x) + std::atan2(x, T(M_PI)) + std::pow(x, 2) + std::abs(x) + std::abs(-2) +
         std::fmax(x, 0) + std::sqrt(2) + std::ldexp(x, 2) + std::lround(x) + sqrtf(4) +
         (x < INFINITY) + (x != NAN) + std::signbit(x) + std::isfinite(x);
}

template <class T, class = std::enable_if_t<std::is_floating_point_v<T>>>
T standard_library(T x, std::string_view mode) {
  using Limits = std::numeric_limits<T>;
  static_assert(std::numeric_limits<std::int8_t>::min() == INT8_MIN);
  static_assert(std::numeric_limits<int64_t>::max() == LLONG_MAX);
  static_assert(std::numeric_limits<uint32_t>::max() == UINT_MAX);
  static_assert(std::numeric_limits<float>::epsilon() == FLT_EPSILON);
  static_assert(std::is_same<std::make_unsigned_t<int64_t>, uint64_t>::value);
  static_assert(std::is_same_v<std::common_type_t<int, const T&, bool>, T>);
  static_assert(std::is_integral_v<int16_t> && std::is_signed_v<T> && !std::is_unsigned_v<T>);
  constexpr T lowest = -Limits::infinity();

  auto [low, high] = std::make_pair(x, T(0));
  if (high < low) std::swap(low, high);
  std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t> bits;
  std::memcpy(&bits, &x, sizeof x);
  const auto bucket = std::upper_bound(knots.begin(), knots.end(), x) - knots.begin();
  return std::max({lowest, low, high}) + std::clamp<T>(x, 0, 1) + knots[bucket % knots.size()] +
         bits % 7 + (x != Limits::quiet_NaN()) + (mode == "tanh" ? 1 : 2) + (mode != "ta");
}

template <class T>
T sample(T x) {
  return opdock_math(x) + standard_math(x) + standard_library(x, "tanh");
}
