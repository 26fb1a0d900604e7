// Writes the CUDA source of a Group, and lays out its parameters.
#pragma once

#include "runtime/cuda/launch_plan.hpp"

namespace opdock::cuda {

using NodeAttrs = const OpdockAttr* const* const*;

/// The part of an attribute that the source depends on. All else is a run-time parameter.
struct FixedAttr {
  size_t node = 0, attr = 0;
  bool is_string = false;
  std::string text;      // of a string
  int64_t capacity = 0;  // of a list

  bool admits(NodeAttrs attrs) const;
};

/// One per string and list attribute of the group, in order.
std::vector<FixedAttr> fix_attrs(const Group& group, NodeAttrs attrs);

/// A kernel's one parameter, a struct of 64-bit words.
struct ParameterLayout {
  static constexpr size_t vector_sets_word = 0;
  static constexpr size_t totals_word = 1;  // with a reduction

  /// A place that each launch fills.
  struct Slot {
    enum class Kind : uint8_t { pointer, scalar, integer, real, list };
    Kind kind;
    uint32_t word;
    uint32_t index;       // of the operand or the node
    uint32_t detail = 0;  // a scalar's bytes, or the attribute's index
  };

  std::vector<uint64_t> words;  // with sizes and strides in place
  std::vector<Slot> slots;

  /// Whether the kernel takes a pointer to the parameters, which are too many for a launch.
  bool is_indirect() const { return words.size() > max_parameter_words; }

  /// Writes `words.size()` words.
  void fill(uint64_t* destination, void* const* pointers, NodeAttrs attrs) const;
};

struct KernelSource {
  static constexpr const char* second_pass_name = "opdock_fold_partials";
  static constexpr const char* piece_name = "opdock_put_piece";

  std::string name;  // of the main kernel, after its ops, as a profiler shows it
  std::vector<const OpdockGpuSource*> plugin_sources;
  std::string body;  // holds no size, stride or value that is a parameter
  bool has_second_pass = false;
  ParameterLayout parameters;

  /// The whole translation unit.
  std::string text() const;
};

KernelSource generate_kernel(const Group& group, const Iteration& iteration, const LaunchPlan& plan,
                             std::span<const FixedAttr> fixed_attrs);

}  // namespace opdock::cuda
