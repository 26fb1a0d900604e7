// The two methods of the bridge's autograd node. They are the larger part of a small call.
#pragma once

#include "binding.hpp"

namespace opdock::python {

/// Whether a transform, a tracer or a dispatch mode of torch must see each op.
bool is_watched();

/// Runs a plan past torch's dispatcher, as a node where a gradient is wanted. None unless the
/// inputs are floats or plain tensors. The outputs may be followed by ones that backward needs.
nb::object invoke_directly(nb::handle plan, nb::handle inputs);

void add_torch_node(nb::module_& module);

}  // namespace opdock::python
