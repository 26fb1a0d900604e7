#pragma once

#include "runtime/backend.hpp"
#include "runtime/graph/stage_group.hpp"
#include "runtime/graph/step.hpp"
#include "runtime/scalar.hpp"

namespace opdock {

class GroupStep final : public Step {
 public:
  GroupStep(const PrimitiveGraph& graph, const StageGroup& made, const Attrs& call_attrs,
            const SlotOf& slot_of);

  void run(Frame frame, const Attrs::Bound* call_attrs) const override;

 private:
  struct ScalarOperand {
    size_t operand = 0;
    ScalarConversion conversion;
  };

  void run_with_attrs(void* const* pointers, Frame frame, const Attrs::Bound* call_attrs) const;

  std::unique_ptr<GroupLaunch> launch_;  // null when there are no elements to write
  std::vector<Place> operands_;
  std::vector<ScalarOperand> scalars_;
  std::vector<StepAttrs> attrs_;  // per node
  std::vector<const OpdockAttr* const*> planned_attrs_;
  bool has_traced_attrs_ = false;
};

}  // namespace opdock
