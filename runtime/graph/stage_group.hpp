// Describes a stage of element-wise primitives to a device.
#pragma once

#include "runtime/graph/fusion.hpp"
#include "runtime/group.hpp"

namespace opdock {

struct StageGroup {
  struct Operand {
    View view;
    std::string_view op_name;
  };

  Group group;
  Device device;
  std::vector<Operand> operands;        // in the order of GroupLaunch::run
  std::vector<const Primitive*> nodes;  // what each of the group's nodes came from
};

StageGroup make_group(const PrimitiveGraph& graph, const Schedule& schedule, const Stage& stage);

}  // namespace opdock
