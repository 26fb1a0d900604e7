// One call of an op from Python: arguments to inputs and attributes, outputs to a result.
#pragma once

#include "attributes.hpp"

namespace opdock::python {

/// What is worked out once per op.
struct OpBinding {
  explicit OpBinding(const Op& op);

  const Op& op;
  std::vector<nb::object> input_names;  // interned
  nb::object out_name;                  // null where the op has an argument named "out"
  size_t visible_outputs = 0;
  bool has_variadic_output = false;
  bool may_be_slow = false;  // even on small inputs
  bool is_plain = false;     // quick, with a few inputs, one output and no list
  AttrBinder attributes;
};

/// `self` is the Python object of the op.
nb::object call_op(OpBinding& binding, nb::handle self, const Arguments& arguments);

}  // namespace opdock::python
