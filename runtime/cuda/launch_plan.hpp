// Plans a Group's launch. These are pure functions: they know neither the card nor the driver.
#pragma once

#include "runtime/cuda/device/geometry.hpp"
#include "runtime/iteration.hpp"

namespace opdock::cuda {

enum class Access : uint8_t {
  scalar,   // a kernel parameter
  uniform,  // one element in device memory
  dense,    // its offset is the position
  strided,
};

using Geometry = std::variant<FlatGeometry, TileGeometry, RowGeometry, ColumnGeometry>;

/// How the threads share the domain. That of a reduction fixes its order of summation.
struct Schedule {
  Geometry geometry;
  int64_t blocks = 0;
  bool starts_are_aligned = true;  // every vector's position is a multiple of the width

  Totals totals{};
  int64_t second_pass_blocks = 0;
};

struct LaunchPlan {
  int width = 1;      // the elements of one vector
  int unroll = 1;     // the vectors that a reducing thread loads at once
  bool wide = false;  // indices need 64 bits
  Schedule schedule;
  int64_t partial_bytes = 0;
  std::vector<Access> access;  // per input, then per output

  struct AlignmentRule {
    size_t operand;
    uintptr_t mask;
    VectorSet set;
  };
  std::vector<AlignmentRule> alignment_rules;
  unsigned possible_vector_sets = 0;

  /// The sets that may move as whole vectors with these pointers.
  unsigned vector_sets(void* const* pointers) const {
    unsigned sets = possible_vector_sets;
    for (const AlignmentRule& rule : alignment_rules) {
      if (reinterpret_cast<uintptr_t>(pointers[rule.operand]) & rule.mask) sets &= ~rule.set;
    }
    return sets;
  }
};

/// The group must write at least one element.
LaunchPlan plan_launch(const Group& group, const Iteration& iteration);

/// `wide` picks the form of the divisors, and has no effect on the order.
Schedule schedule_reduction(ReductionLayout layout, int width, bool wide);

/// A `value` of 0, which divides nothing, counts as 1.
Divisor make_divisor(int64_t value, bool wide);

DType accumulator_dtype(const GroupReduction& reduction);

inline const GroupOperand& operand_of(const Group& group, size_t index) {
  const size_t inputs = group.inputs.size();
  return index < inputs ? group.inputs[index] : group.outputs[index - inputs];
}

}  // namespace opdock::cuda
