#include <algorithm>
#include <cstring>

#include "runtime/cpu/accumulators.hpp"
#include "runtime/cpu/launches.hpp"
#include "runtime/cpu/reduction_plan.hpp"
#include "runtime/cpu/threads.hpp"
#include "runtime/cpu/tiles.hpp"

namespace opdock::cpu {
namespace {

using Method = ReductionPlan::Method;

// How many positions ahead a reduction asks for its input.
constexpr int64_t prefetch_lead = 4096;

/// Room for `max_totals` of the widest type.
struct alignas(64) Totals {
  char bytes[(max_totals + reduction_lanes) * sizeof(double)];
};

struct ResultRange {
  int64_t first = 0;
  int64_t count = 0;
};

/// Runs tasks on one thread. Each position is computed once, so the group's other outputs are too.
class TaskRunner {
 public:
  TaskRunner(const ReductionPlan& plan, const Accumulators& loops, TileRunner& tiles)
      : plan_(plan), layout_(plan.layout), loops_(loops), tiles_(tiles) {}

  /// Returns the totals of the task's results.
  const char* run(ResultRange results, int64_t chunk) {
    switch (plan_.method) {
      case Method::long_rows: return long_rows(results, chunk);
      case Method::short_rows: return short_rows(results);
      default: return columns(results, chunk);
    }
  }

 private:
  char* total(Totals& totals, int64_t index) const {
    return totals.bytes + index * loops_.total_size;
  }

  /// Positions up to `limit` will all be asked for in order, so a tile may run ahead to there.
  void allow_until(int64_t limit) { limit_ = limit; }

  /// The values from `position` on that are at hand; at least one.
  std::pair<const char*, int64_t> values_at(int64_t position) {
    if (position < tile_begin_ || position >= tile_end_) {
      tile_begin_ = position;
      tile_end_ = position + tiles_.run(position, limit_ - position);
    }
    return {tiles_.reduced() + (position - tile_begin_) * loops_.value_size, tile_end_ - position};
  }

  /// Combines the value at `position + i` into total `i % width`, for each i below `count`.
  void sweep(int64_t position, int64_t count, char* totals, int64_t width,
             int64_t lead = prefetch_lead) {
    for (int64_t column = 0; count > 0;) {
      const auto [values, at_hand] = values_at(position);
      const int64_t usable = std::min(count, at_hand);
      const int64_t rows = column == 0 && usable >= 2 * width ? usable / width : 1;
      const int64_t columns = std::min(usable, width - column);
      const intptr_t upcoming = tiles_.source_of(position + lead);
      const int64_t ahead = upcoming ? upcoming - reinterpret_cast<intptr_t>(values) : 0;
      loops_.accumulate_values(totals + column * loops_.total_size, values, rows, columns, ahead);
      column = column + columns == width ? 0 : column + columns;
      position += rows * columns;
      count -= rows * columns;
    }
  }

  const char* long_rows(ResultRange results, int64_t chunk) {
    const int64_t length = layout_.reduced;
    const int64_t begin = chunk * plan_.chunk_length;
    const int64_t end = std::min(begin + plan_.chunk_length, layout_.reduced_count());
    loops_.reset(held_.bytes, results.count * reduction_lanes);
    // Neighbouring results have neighbouring rows, so this order walks straight through memory.
    for (int64_t row = begin / length, done = begin; done < end; ++row) {
      const int64_t column = done - row * length;
      const int64_t count = std::min(end - done, length - column);
      for (int64_t index = 0; index < results.count;) {
        const int64_t slab = (results.first + index) / layout_.kept;
        const int64_t kept = (results.first + index) % layout_.kept;
        const int64_t neighbours = std::min(results.count - index, layout_.kept - kept);
        int64_t position =
            ((slab * layout_.outer_reduced + row) * layout_.kept + kept) * length + column;
        for (int64_t left = neighbours; left > 0; --left, ++index, position += length) {
          allow_until(position + (count == length ? left * length : count));
          sweep(position, count, total(held_, index * reduction_lanes), reduction_lanes);
        }
      }
      done += count;
    }
    loops_.fold_totals(folded_.bytes, held_.bytes, results.count, reduction_lanes);
    return folded_.bytes;
  }

  const char* short_rows(ResultRange results) {
    const int64_t length = layout_.reduced;
    const int64_t rows_per_tile = std::max<int64_t>(tiles_.tile_length() / length, 1);
    for (int64_t done = 0; done < results.count;) {
      const int64_t position = (results.first + done) * length;
      allow_until(position + std::min(rows_per_tile, results.count - done) * length);
      auto [values, at_hand] = values_at(position);
      if (at_hand < length) {
        // The row crosses the end of a tile, and must be folded like any other.
        for (int64_t copied = 0; copied < length;) {
          const auto [part, available] = values_at(position + copied);
          const int64_t count = std::min(available, length - copied);
          std::memcpy(held_.bytes + copied * loops_.value_size, part, count * loops_.value_size);
          copied += count;
        }
        values = held_.bytes;
      }
      const int64_t rows = std::clamp(at_hand / length, int64_t{1}, results.count - done);
      loops_.fold_values(total(folded_, done), values, rows, length);
      done += rows;
    }
    return folded_.bytes;
  }

  const char* columns(ResultRange results, int64_t chunk) {
    const int64_t width = layout_.kept * layout_.reduced;
    const int64_t first_row = chunk * plan_.chunk_length;
    const int64_t rows = std::min(plan_.chunk_length, layout_.outer_reduced - first_row);
    const int64_t slab_length = layout_.outer_reduced * width;
    const int64_t start = results.first / layout_.kept * slab_length + first_row * width +
                          results.first % layout_.kept * layout_.reduced;
    const int64_t total_count = results.count * layout_.reduced;
    Totals* sums = &held_;
    Totals* other = &folded_;
    loops_.reset(held_.bytes, total_count * plan_.rows_abreast);
    if (plan_.blocks_per_slab > 0) {
      for (int64_t row = 0; row < rows; ++row) {
        allow_until(start + row * width + total_count);
        sweep(start + row * width, total_count, held_.bytes, total_count, width);
      }
    } else {
      const int64_t slabs = results.count / layout_.kept;
      const int64_t wide = width * plan_.rows_abreast;
      for (int64_t slab = 0; slab < slabs; ++slab) {
        allow_until(start + (plan_.chunk_count == 1 ? slabs - 1 : slab) * slab_length +
                    rows * width);
        sweep(start + slab * slab_length, rows * width, total(held_, slab * wide), wide);
      }
      if (plan_.rows_abreast > 1) {
        loops_.reset(folded_.bytes, total_count);
        for (int64_t slab = 0; slab < slabs; ++slab) {
          loops_.accumulate_totals(total(folded_, slab * width), total(held_, slab * wide),
                                   plan_.rows_abreast, width, 0);
        }
        std::swap(sums, other);
      }
    }
    if (layout_.reduced == 1) return sums->bytes;
    loops_.fold_totals(other->bytes, sums->bytes, results.count, layout_.reduced);
    return other->bytes;
  }

  const ReductionPlan& plan_;
  const ReductionLayout& layout_;
  const Accumulators& loops_;
  TileRunner& tiles_;
  int64_t limit_ = 0;
  int64_t tile_begin_ = 0, tile_end_ = 0;
  Totals held_, folded_;
};

class ReductionLaunch final : public GroupLaunch {
 public:
  ReductionLaunch(const Group& group, const GroupReduction& reduction, const Iteration& iteration)
      : program_(group, iteration),
        plan_(iteration.reduction),
        loops_(accumulators_for(reduction.op, reduction.dtype)),
        count_(iteration.count),
        result_size_(size_of(reduction.dtype)),
        result_operand_(iteration.strides.size()) {
    pace_.nanoseconds = program_.guessed_cost() * float(count_);
  }

  void run(void* const* pointers, const OpdockAttr* const* const* attrs) const override {
    auto* results = static_cast<char*>(pointers[result_operand_]);
    const int64_t result_count = plan_.layout.result_count();
    const int64_t chunks = count_ > 0 ? plan_.chunk_count : 0;
    const int64_t row_bytes = result_count * loops_.total_size;
    InlineArray<double, 512> partial_memory(
        chunks > 1 ? chunks * row_bytes / sizeof(double) + 1 + reduction_lanes : 0);
    auto* partials = reinterpret_cast<char*>(partial_memory.data());

    parallel_for(plan_.task_count(), pace_, [&](int64_t first, int64_t last) {
      TileRunner tiles(program_, pointers, attrs, count_);
      TaskRunner runner(plan_, loops_, tiles);
      for (int64_t task = first; task < last; ++task) {
        const int64_t chunk = task / plan_.block_count;
        const ResultRange range = results_of(task % plan_.block_count);
        const char* totals = runner.run(range, chunk);
        if (chunks == 1) {
          finish(totals, range, results);
        } else {
          std::memcpy(partials + chunk * row_bytes + range.first * loops_.total_size, totals,
                      range.count * loops_.total_size);
        }
      }
    });

    if (chunks > 1) {
      loops_.accumulate_totals(partials, partials + row_bytes, chunks - 1, result_count, 0);
      finish(partials, {0, result_count}, results);
    } else if (chunks == 0) {
      Totals identity;
      loops_.reset(identity.bytes, max_totals);
      for (int64_t first = 0; first < result_count; first += max_totals) {
        finish(identity.bytes, {first, std::min(max_totals, result_count - first)}, results);
      }
    }
  }

 private:
  ResultRange results_of(int64_t block) const {
    if (plan_.blocks_per_slab == 0) {
      const int64_t first = block * plan_.block_results;
      return {first, std::min(plan_.block_results, plan_.layout.result_count() - first)};
    }
    const int64_t within = block % plan_.blocks_per_slab * plan_.block_results;
    return {block / plan_.blocks_per_slab * plan_.layout.kept + within,
            std::min(plan_.block_results, plan_.layout.kept - within)};
  }

  void finish(const char* totals, ResultRange range, char* results) const {
    loops_.finish(totals, range.count, plan_.layout.reduced_count(),
                  results + range.first * result_size_);
  }

  TileProgram program_;
  ReductionPlan plan_;
  Accumulators loops_;
  int64_t count_;
  int64_t result_size_;
  size_t result_operand_;
  mutable LoopPace pace_;
};

}  // namespace

std::unique_ptr<GroupLaunch> make_reduction_launch(const Group& group,
                                                   const GroupReduction& reduction,
                                                   const Iteration& iteration) {
  return std::make_unique<ReductionLaunch>(group, reduction, iteration);
}

}  // namespace opdock::cpu
