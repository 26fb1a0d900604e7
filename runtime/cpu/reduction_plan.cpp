#include "runtime/cpu/reduction_plan.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/cpu/accumulators.hpp"

namespace opdock::cpu {
namespace {

constexpr int64_t long_row = 256;

// A task is worth its set-up from about this many elements.
constexpr int64_t task_elements = 1 << 14;

// Enough tasks for a large machine. More chunks would only add partial results.
constexpr int64_t enough_tasks = 256;

// Partial results cost a write and a read each, which this many terms make up for.
constexpr int64_t min_chunk_rows = 128;
constexpr int64_t max_partials = 1 << 16;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

void plan_chunks(ReductionPlan& plan, int64_t length, int64_t shortest, int64_t multiple) {
  const int64_t wanted = std::min(divide_up(enough_tasks, plan.block_count),
                                  max_partials / plan.layout.result_count());
  const int64_t chunks = std::clamp(length / shortest, int64_t{1}, std::max<int64_t>(wanted, 1));
  // Chunks of one length give each thread the same share.
  plan.chunk_length = divide_up(divide_up(length, chunks), multiple) * multiple;
  plan.chunk_count = divide_up(length, plan.chunk_length);
}

void plan_columns(ReductionPlan& plan) {
  const ReductionLayout& layout = plan.layout;
  const int64_t width = layout.kept * layout.reduced;
  if (width > max_totals) {
    plan.block_results =
        divide_up(layout.kept, divide_up(layout.kept, max_totals / layout.reduced));
    if (layout.reduced == 1)
      plan.block_results = divide_up(plan.block_results, reduction_lanes) * reduction_lanes;
    plan.blocks_per_slab = divide_up(layout.kept, plan.block_results);
    plan.block_count = layout.outer_kept * plan.blocks_per_slab;
    return plan_chunks(plan, layout.outer_reduced, min_chunk_rows, 1);
  }
  const int64_t abreast = reduction_lanes / std::gcd(width, reduction_lanes);
  if (abreast * width <= max_totals && layout.outer_reduced >= 16 * abreast)
    plan.rows_abreast = abreast;
  const int64_t slabs = std::clamp(task_elements / (width * layout.outer_reduced), int64_t{1},
                                   max_totals / (width * plan.rows_abreast));
  plan.block_results = slabs * layout.kept;
  plan.block_count = divide_up(layout.outer_kept, slabs);
  plan_chunks(plan, layout.outer_reduced, std::max(min_chunk_rows, task_elements / width),
              plan.rows_abreast);
}

}  // namespace

ReductionPlan::ReductionPlan(const ReductionLayout& layout) : layout(layout) {
  if (layout.reduced_count() == 0) return;
  if (layout.reduced >= (layout.outer_reduced == 1 ? max_totals : long_row)) {
    method = Method::long_rows;
    block_results = std::clamp(task_elements * (layout.outer_reduced > 1 ? 4 : 1) / layout.reduced,
                               int64_t{1}, max_totals / reduction_lanes);
    block_count = divide_up(layout.result_count(), block_results);
    plan_chunks(*this, layout.reduced_count(), task_elements, reduction_lanes);
  } else if (layout.outer_reduced == 1) {
    method = Method::short_rows;
    block_results = std::min(task_elements / layout.reduced, max_totals);
    block_count = divide_up(layout.result_count(), block_results);
  } else {
    plan_columns(*this);
  }
}

}  // namespace opdock::cpu
