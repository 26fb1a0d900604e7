// The schemas' shape rules on a host's symbolic sizes.
#pragma once

#include "binding.hpp"
#include "runtime/graph/graph.hpp"

namespace opdock::python {

/// The shape of each value of `graph`, given that of each input. A size is an int, or an object
/// with Python's arithmetic; -1 stands for "?". None where a shape needs the sizes as numbers.
nb::object symbolic_shapes(const Graph& graph, nb::handle input_shapes);

}  // namespace opdock::python
