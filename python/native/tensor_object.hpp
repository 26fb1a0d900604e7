// opdock.Tensor: a raw type, since making and freeing one is a large part of a small call.
#pragma once

#include "binding.hpp"

namespace opdock::python {

struct TensorObject {
  PyObject ob_base;
  Tensor tensor;  // never null
  PyObject* weak_references;
};

extern PyTypeObject* tensor_type;

inline bool is_tensor(nb::handle value) { return PyObject_TypeCheck(value.ptr(), tensor_type); }

inline Tensor& unwrap_tensor(nb::handle value) {
  return reinterpret_cast<TensorObject*>(value.ptr())->tensor;
}

nb::object wrap_tensor(Tensor tensor);

/// As `wrap_tensor`, but a scalar whose value is known is a Python number again.
nb::object wrap_result(Tensor tensor);

/// A unary core op as a Python operator is: a scalar stays one.
nb::object apply_core_op(std::string_view name, nb::handle operand);

std::vector<PyType_Slot> tensor_operator_slots();
void add_tensor_type(nb::module_& module);
void add_tensor_methods(nb::module_& module);

}  // namespace opdock::python
