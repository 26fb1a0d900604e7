#pragma once

#include <opdock/jit.hpp>

#include "runtime/graph/primitives.hpp"

namespace opdock {

Explanation explain(const PrimitiveGraph& graph, bool fuse);

}  // namespace opdock
