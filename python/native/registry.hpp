// Plugins, schemas and the search path, as `opdock._registry` needs them.
#pragma once

#include "binding.hpp"

namespace opdock::python {

void add_registry(nb::module_& module);

}  // namespace opdock::python
