// opdock.Jitted: a Python function with its traces.
#pragma once

#include "binding.hpp"

namespace opdock::python {

void add_jitted_type(nb::module_& module);

}  // namespace opdock::python
