#pragma once

#include "runtime/backend.hpp"

namespace opdock::ascend {

/// The one kind of Group that Ascend runs: a strided copy, or a fill from a scalar.
std::unique_ptr<GroupLaunch> compile_copy(Backend& backend, Device device, const Group& group,
                                          const Iteration& iteration);

}  // namespace opdock::ascend
