// The inner loops of reductions. Sums and products of floats accumulate in float64, which keeps a
// long axis accurate with no need for a tree. Every loop spells out its order of operations, so all
// instruction sets give the same bits.
#pragma once

#include "runtime/group.hpp"

namespace opdock::cpu {

/// A long row is summed as this many interleaved totals.
inline constexpr int64_t reduction_lanes = 32;

/// Combines each of `rows` dense rows of `width` into the `width` totals, in order. There must be
/// room for `reduction_lanes` totals, and no other thread may use that room. The values that
/// come next are `ahead` bytes on; the additions would otherwise keep their loads waiting.
using AccumulateFn = void (*)(void* totals, const void* values, int64_t rows, int64_t width,
                              int64_t ahead);

/// Sets each of `rows` totals from one dense row of `width`.
using FoldFn = void (*)(void* totals, const void* values, int64_t rows, int64_t width);

struct Accumulators {
  int64_t value_size = 0;
  int64_t total_size = 0;
  void (*reset)(void* totals, int64_t count) = nullptr;
  AccumulateFn accumulate_values = nullptr, accumulate_totals = nullptr;
  FoldFn fold_values = nullptr, fold_totals = nullptr;

  /// Rounds totals to the result's dtype. `terms` is how many values each stands for.
  void (*finish)(const void* totals, int64_t count, int64_t terms, void* results) = nullptr;
};

/// For values in `compute_dtype(dtype)`, and results in `dtype`.
Accumulators accumulators_for(ReduceOp op, DType dtype);

}  // namespace opdock::cpu
