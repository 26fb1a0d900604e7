// The compiled half of `opdock.torch`.
#pragma once

#include "binding.hpp"

namespace opdock::python {

/// A getter: the key by which torch's graphs refer to an op or a jitted function.
PyObject* get_torch_key(PyObject* self, void* closure);

void add_torch_bridge(nb::module_& module);

}  // namespace opdock::python
