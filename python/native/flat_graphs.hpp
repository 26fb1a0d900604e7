// What opdock._flat needs of hosts/flat.
#pragma once

#include "binding.hpp"

namespace opdock::python {

void add_flat_graphs(nb::module_& module);

}  // namespace opdock::python
