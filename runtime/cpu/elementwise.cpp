#include <algorithm>

#include "registry/host.hpp"
#include "runtime/cpu/launches.hpp"
#include "runtime/cpu/threads.hpp"
#include "runtime/cpu/tiles.hpp"

namespace opdock::cpu {
namespace {

// Threads part the positions at multiples of this, so no two write to one cache line.
constexpr int64_t unit = 1024;

class TiledLaunch final : public GroupLaunch {
 public:
  TiledLaunch(const Group& group, const Iteration& iteration)
      : program_(group, iteration), count_(iteration.count) {
    pace_.nanoseconds = program_.guessed_cost() * float(count_);
  }

  void run(void* const* pointers, const OpdockAttr* const* const* attrs) const override {
    parallel_for((count_ - 1) / unit + 1, pace_, [&](int64_t first, int64_t last) {
      const int64_t end = std::min(last * unit, count_);
      int64_t position = first * unit;
      TileRunner runner(program_, pointers, attrs, end - position);
      while (position < end) position += runner.run(position, end - position);
    });
  }

 private:
  TileProgram program_;
  int64_t count_;
  mutable LoopPace pace_;
};

/// A small group whose operands are just what its one span function takes.
class SpanLaunch final : public GroupLaunch {
 public:
  SpanLaunch(const GroupNode& node, int64_t count)
      : span_(node.kernel->span), count_(count), op_name_(node.op_name) {}

  static bool suits(const Group& group, const Iteration& iteration) {
    if (group.nodes.size() != 1 || iteration.count > unit || iteration.shape.size() > 1)
      return false;
    std::vector<int> values = group.nodes[0].inputs;
    values.insert(values.end(), group.output_values.begin(), group.output_values.end());
    if (values.size() != iteration.strides.size() ||
        group.output_values.size() != group.nodes[0].results.size()) {
      return false;
    }
    for (size_t index = 0; index < values.size(); ++index) {
      const GroupOperand& operand = index < group.inputs.size()
                                        ? group.inputs[index]
                                        : group.outputs[index - group.inputs.size()];
      const bool is_dense = iteration.count == 1 || iteration.strides[index][0] == 1;
      if (values[index] != int(index) || !is_dense || is_half(operand.dtype)) return false;
    }
    return true;
  }

  void run(void* const* pointers, const OpdockAttr* const* const* attrs) const override {
    if (const OpdockStatus status = span_(pointers, count_, attrs[0]))
      throw_plugin_error(status, op_name_);
  }

 private:
  OpdockSpanFn span_;
  int64_t count_;
  std::string_view op_name_;
};

}  // namespace

std::unique_ptr<GroupLaunch> make_elementwise_launch(const Group& group,
                                                     const Iteration& iteration) {
  if (SpanLaunch::suits(group, iteration))
    return std::make_unique<SpanLaunch>(group.nodes[0], iteration.count);
  return std::make_unique<TiledLaunch>(group, iteration);
}

}  // namespace opdock::cpu
