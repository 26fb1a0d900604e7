#pragma once

#include "runtime/checked_call.hpp"

namespace opdock {

/// Has the op's compiled `infer` function fill in the outputs' shapes and `call.views`.
void run_infer_function(CheckedCall& call);

}  // namespace opdock
