// opdock.Jitted: a Python function with its traces.
#pragma once

#include "trace_store.hpp"

namespace opdock::python {

/// The trace of an `opdock.Jitted` that is right for this call.
std::shared_ptr<TracedFunction> trace_of(nb::handle jitted, const FlatCall& call);

void add_jitted_type(nb::module_& module);

}  // namespace opdock::python
