// The one place where an error's kind picks a Python class.
#include <cxxabi.h>

#include <cstring>

#include "binding.hpp"
#include "runtime/checked_call.hpp"

namespace opdock::python {
namespace {

PyObject* load_error = nullptr;
PyObject* unknown_op_error = nullptr;
PyObject* undecided_size_error = nullptr;

PyObject* class_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::type: return PyExc_TypeError;
    case ErrorKind::value: return PyExc_ValueError;
    case ErrorKind::out_of_memory: return PyExc_MemoryError;
    case ErrorKind::load: return load_error;
    case ErrorKind::lookup: return unknown_op_error;
    default: return PyExc_RuntimeError;
  }
}

// A message may quote a file name or a kernel's text, and neither need be UTF-8.
void set_error(PyObject* type, const char* message) {
  const nb::object text = nb::steal(
      PyUnicode_DecodeUTF8(message, Py_ssize_t(std::strlen(message)), "backslashreplace"));
  if (text.is_valid()) PyErr_SetObject(type, text.ptr());
}

PyObject* add_error(nb::module_& module, const char* name, nb::handle bases, const char* doc) {
  const std::string qualified = std::string("opdock.") + name;
  nb::object type =
      checked(PyErr_NewExceptionWithDoc(qualified.c_str(), doc, bases.ptr(), nullptr));
  module.attr(name) = type;
  return type.release().ptr();
}

}  // namespace

void raise_current_exception() noexcept {
  try {
    throw;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const UndecidedSize& error) {
    set_error(undecided_size_error, error.what());
  } catch (const Error& error) {
    set_error(class_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set_error(PyExc_RuntimeError, error.what());
  } catch (const abi::__forced_unwind&) {
    wait_for_exit();
  }
}

bool is_undecided_size(const std::exception& error) {
  const auto* raised = dynamic_cast<const nb::python_error*>(&error);
  return raised ? raised->matches(undecided_size_error)
                : dynamic_cast<const UndecidedSize*>(&error) != nullptr;
}

void add_errors(nb::module_& module) {
  undecided_size_error = add_error(module, "UndecidedSizeError", PyExc_ValueError,
                                   "A trace needs a size that a kernel has yet to decide.");
  load_error = add_error(module, "LoadError", PyExc_RuntimeError, "A plugin cannot be loaded.");
  unknown_op_error =
      add_error(module, "UnknownOpError",
                nb::make_tuple(nb::handle(PyExc_LookupError), nb::handle(PyExc_ValueError)),
                "A name stands for no op, or for several.");
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error&) {
      raise_current_exception();
    }
  });
}

}  // namespace opdock::python
