#include "binding.hpp"

#include <unistd.h>

#include <cstring>

namespace opdock::python {

nb::object Arguments::positional_tuple() const {
  nb::object tuple = checked(PyTuple_New(Py_ssize_t(positional)));
  for (size_t i = 0; i < positional; ++i) PyTuple_SET_ITEM(tuple.ptr(), i, Py_NewRef(values[i]));
  return tuple;
}

nb::dict Arguments::keyword_dict() const {
  nb::dict dict;
  for (size_t i = 0; i < keyword_count(); ++i) {
    dict[nb::handle(keyword(i))] = nb::handle(keyword_value(i));
  }
  return dict;
}

std::string_view text_of(nb::handle string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (!text) nb::raise_python_error();
  return {text, size_t(size)};
}

nb::object shape_tuple(Dims dims) {
  nb::object tuple = checked(PyTuple_New(Py_ssize_t(dims.size())));
  for (size_t i = 0; i < dims.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, checked(PyLong_FromLongLong(dims[i])).release().ptr());
  }
  return tuple;
}

bool same_constant(PyObject* snapshot, PyObject* value) {
  if (snapshot == value) return true;
  if (Py_TYPE(snapshot) != Py_TYPE(value)) return false;
  if (PyFloat_CheckExact(value)) {
    return std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(snapshot)) ==
           std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(value));
  }
  return (PyLong_CheckExact(value) || PyUnicode_CheckExact(value)) &&
         PyObject_RichCompareBool(snapshot, value, Py_EQ) == 1;
}

bool same_items(PyObject* snapshot, PyObject* sequence) {
  const Py_ssize_t size = PyTuple_GET_SIZE(snapshot);
  if (PySequence_Fast_GET_SIZE(sequence) != size) return false;
  PyObject** items = PySequence_Fast_ITEMS(sequence);
  for (Py_ssize_t i = 0; i < size; ++i) {
    if (!same_constant(PyTuple_GET_ITEM(snapshot, i), items[i])) return false;
  }
  return true;
}

void wait_for_exit() noexcept {
  for (;;) pause();
}

Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    wait_for_exit();
  }
}

void release_object(void* object) noexcept {
  if (!Py_IsInitialized()) return;
  try {
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(static_cast<PyObject*>(object));
    PyGILState_Release(state);
  } catch (...) {
    wait_for_exit();
  }
}

nb::object python_part(const char* module, const char* name) {
  return nb::module_::import_((std::string("opdock.") + module).c_str()).attr(name);
}

PyTypeObject* add_type(nb::module_& module, PyType_Spec spec) {
  nb::object type = checked(PyType_FromSpec(&spec));
  module.attr(std::strrchr(spec.name, '.') + 1) = type;
  return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

nb::object dtype_object(DType dtype) {
  static std::array<nb::handle, dtype_table.size()> objects;
  nb::handle& object = objects[size_t(dtype)];
  if (!object) object = python_part("_dtypes", "DTYPES")[name_of(dtype).data()].inc_ref();
  return nb::borrow(object);
}

std::optional<DType> find_dtype_of(nb::handle value) {
  if (PyUnicode_Check(value.ptr())) return find_dtype(text_of(value));
  const nb::object name = python_part("_dtypes", "dtype_name")(value);
  return name.is_none() ? std::nullopt : find_dtype(text_of(name));
}

}  // namespace opdock::python
