// How the CPU divides a reduction. The plan fixes the order of every operation, and follows from
// the layout alone: not from threads, tiles, strides or dtype.
#pragma once

#include "runtime/iteration.hpp"

namespace opdock::cpu {

/// The most totals that a task holds at once.
inline constexpr int64_t max_totals = 2048;

/// A task takes one *chunk* of the reduced elements for one *block* of the results. With several
/// chunks, their partial results are combined in order afterwards.
struct ReductionPlan {
  enum class Method : uint8_t {
    long_rows,   // each result runs over long rows, into a few interleaved totals
    short_rows,  // each result is one short row
    columns,     // rows are added to a row of totals, whose neighbours are then folded
  };

  explicit ReductionPlan(const ReductionLayout& layout);

  int64_t task_count() const { return block_count * chunk_count; }

  ReductionLayout layout;
  Method method = Method::columns;

  int64_t block_results = 1;  // the last block of a slab, or of all, may have fewer
  int64_t block_count = 0;
  int64_t blocks_per_slab = 0;  // of columns that are too many for one block; otherwise 0

  int64_t chunk_length = 0;  // in elements for long rows, in rows for columns
  int64_t chunk_count = 1;

  int64_t rows_abreast = 1;  // of narrow columns: so many rows count as one, to fill the vectors
};

}  // namespace opdock::cpu
