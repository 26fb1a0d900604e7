// What the CPU kernels share: rows in their compute type, and reductions in a fixed order.
#pragma once

#include <opdock/kernel.hpp>
#include <opdock/math.hpp>
#include <opdock/vectorized.hpp>

#include <algorithm>
#include <limits>
#include <memory>

#include "../layouts.hpp"

namespace nn::cpu {

/// Fewer elements than this are not worth another thread.
inline constexpr int64_t chunk_elements = 16384;

inline int64_t rows_per_chunk(int64_t width) {
  return divide_up(chunk_elements, std::max<int64_t>(width, 1));
}

/// Short rows are taken together, as many as keep their work in the first cache.
inline int64_t rows_per_tile(int64_t width) { return divide_up(1024, width); }

/// Shows rows of halves as floats, so that one piece of code serves three dtypes. Rows of float and
/// double are used where they lie.
template <class T>
class RowBuffer {
 public:
  using Real = Acc<T>;

  explicit RowBuffer(int64_t capacity) : values_(is_direct ? nullptr : new Real[capacity]) {}

  const Real* read(const T* row, int64_t count) { return edit(const_cast<T*>(row), count); }

  /// Where to change `row`, before `commit`.
  Real* edit(T* row, int64_t count) {
    if constexpr (!is_direct) opdock::widen(row, values_.get(), count);
    return target(row);
  }

  /// Where to write `row`, before `commit`.
  Real* target(T* row) {
    if constexpr (is_direct) {
      return row;
    } else {
      return values_.get();
    }
  }

  void commit(T* row, int64_t count) {
    if constexpr (!is_direct) opdock::narrow(values_.get(), row, count);
  }

 private:
  static constexpr bool is_direct = std::is_same_v<T, Real>;

  std::unique_ptr<Real[]> values_;
};

/// Combines `term(0)` to `term(count - 1)` in a fixed number of interleaved lanes: the loops
/// vectorise, and the order is the same on every instruction set.
template <class Real, class Term, class Combine>
OPDOCK_INLINE Real reduce(int64_t count, Real neutral, Term term, Combine combine) {
  constexpr int64_t lane_count = 32;
  if (count < lane_count) {
    for (int64_t i = 0; i < count; ++i) neutral = combine(neutral, term(i));
    return neutral;
  }
  Real lanes[lane_count];
  for (Real& lane : lanes) lane = neutral;
  int64_t done = 0;
  for (; done + lane_count <= count; done += lane_count) {
    for (int64_t i = 0; i < lane_count; ++i) lanes[i] = combine(lanes[i], term(done + i));
  }
  for (int64_t i = 0; i < count - done; ++i) lanes[i] = combine(lanes[i], term(done + i));
  Real pairs[lane_count / 2];
  for (int64_t i = 0; i < 16; ++i) pairs[i] = combine(lanes[i], lanes[i + 16]);
  for (int64_t i = 0; i < 8; ++i) pairs[i] = combine(pairs[i], pairs[i + 8]);
  for (int64_t i = 0; i < 4; ++i) pairs[i] = combine(pairs[i], pairs[i + 4]);
  return combine(combine(pairs[0], pairs[2]), combine(pairs[1], pairs[3]));
}

/// Blocks are added in double, so that long rows stay accurate.
template <class Term>
OPDOCK_INLINE auto sum(int64_t count, Term term) {
  using Real = decltype(term(0));
  constexpr int64_t block = 4096;
  double total = 0;
  for (int64_t start = 0; start < count; start += block) {
    total += reduce(
        std::min(block, count - start), Real(0), [=](int64_t i) { return term(start + i); },
        [](Real a, Real b) { return a + b; });
  }
  return static_cast<Real>(total);
}

}  // namespace nn::cpu
