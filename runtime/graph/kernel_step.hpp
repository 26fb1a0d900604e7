#pragma once

#include "runtime/graph/step.hpp"

namespace opdock {

/// The call of a general kernel.
std::unique_ptr<Step> make_kernel_step(const Primitive& primitive, const Attrs& call_attrs,
                                       const SlotOf& slot_of);

}  // namespace opdock
