#pragma once

#include "runtime/graph/primitives.hpp"

namespace opdock {

/// Merges repeated pure work and drops needless copies. Then it sends each result into its place
/// in `outputs` where that is not null, and sees to it that results which had memory of their own
/// still do. Merged primitives stay in the list, unused. `name` is for messages about `outputs`.
void simplify(PrimitiveGraph& graph, std::string_view name, std::span<const Tensor> outputs);

}  // namespace opdock
