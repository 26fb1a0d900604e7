// Pullbacks over nested Python values.
#pragma once

#include "binding.hpp"

namespace opdock::python {

void add_gradients(nb::module_& module);

}  // namespace opdock::python
