// opdock.Op, and the namespaces that hold ops by name. Raw types, for the speed of a small call.
#pragma once

#include "binding.hpp"

namespace opdock::python {

/// The one object of this op.
nb::object op_object(const Op& op);

void add_op_type(nb::module_& module);
void add_namespace_type(nb::module_& module);

}  // namespace opdock::python
