#include "runtime/graph/group_step.hpp"

#include "runtime/inline_array.hpp"

namespace opdock {

GroupStep::GroupStep(const PrimitiveGraph& graph, const StageGroup& made, const Attrs& call_attrs,
                     const SlotOf& slot_of) {
  for (const auto& [view, op_name] : made.operands) {
    const size_t index = operands_.size();
    if (index < made.group.inputs.size() && made.group.inputs[index].is_scalar) {
      scalars_.push_back(
          {index, {graph.buffers[view.buffer].type.dtype, view.type.dtype, !view.weak, op_name}});
    }
    operands_.emplace_back(view, slot_of);
  }
  for (const Primitive* node : made.nodes) {
    const StepAttrs& attrs = attrs_.emplace_back(*node, call_attrs, slot_of);
    planned_attrs_.push_back(attrs.planned().pointers.data());
    has_traced_attrs_ |= attrs.is_traced();
  }
  const Iteration iteration = plan_iteration(made.group);
  if (made.group.reduction ? iteration.reduction.result_count() > 0 : iteration.count > 0) {
    launch_ = backend_of(made.device).compile(made.group, iteration);
  }
}

void GroupStep::run(Frame frame, const Attrs::Bound* call_attrs) const {
  InlineArray<void*, 32> pointers(operands_.size());
  void** next = pointers.data();
  for (const Place& operand : operands_) *next++ = operand.in(frame);

  InlineArray<uint64_t, 32> converted(scalars_.size());
  uint64_t* value = converted.data();
  for (const auto& [operand, conversion] : scalars_) {
    conversion.apply(pointers[operand], value);
    pointers[operand] = value++;
  }

  if (!launch_) return;
  if (call_attrs || has_traced_attrs_) return run_with_attrs(pointers.data(), frame, call_attrs);
  launch_->run(pointers.data(), planned_attrs_.data());
}

void GroupStep::run_with_attrs(void* const* pointers, Frame frame,
                               const Attrs::Bound* call_attrs) const {
  InlineArray<const OpdockAttr* const*, max_group_nodes> attrs(attrs_.size());
  std::vector<Attrs> keep;
  for (size_t node = 0; node < attrs_.size(); ++node) {
    attrs[node] = attrs_[node].in(frame, call_attrs, keep).pointers.data();
  }
  launch_->run(pointers, attrs.data());
}

}  // namespace opdock
