// What every file of the extension module needs. Unless a comment says otherwise, a function here
// or in the other headers is called with the GIL held, and reports failure by throwing.
#pragma once

#include <nanobind/nanobind.h>
#include <opdock/runtime.hpp>

#include <boost/container/small_vector.hpp>

#include "schema/fail.hpp"

namespace opdock::python {

namespace nb = nanobind;

/// Holds the arguments of a usual call without the heap.
template <class T, size_t capacity = 4>
using SmallVector = boost::container::small_vector<T, capacity>;

template <class Container>
std::span<const typename Container::value_type> span_of(const Container& items) {
  return {items.data(), items.size()};
}

/// The arguments of a vectorcall.
struct Arguments {
  Arguments(PyObject* const* values, size_t flagged_count, PyObject* keywords)
      : values(values), positional(PyVectorcall_NARGS(flagged_count)), keywords(keywords) {}

  size_t keyword_count() const { return keywords ? PyTuple_GET_SIZE(keywords) : 0; }
  PyObject* keyword(size_t index) const { return PyTuple_GET_ITEM(keywords, index); }
  PyObject* keyword_value(size_t index) const { return values[positional + index]; }

  nb::object positional_tuple() const;
  nb::dict keyword_dict() const;

  PyObject* const* values;
  size_t positional;
  PyObject* keywords;  // a tuple of names, or null
};

/// Sets the Python error for the exception in flight.
void raise_current_exception() noexcept;

/// The boundary of a raw C slot. `body` returns an nb::object.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    raise_current_exception();
    return nullptr;
  }
}

/// Adopts the result of a C API function, or throws its error.
inline nb::object checked(PyObject* result) {
  if (!result) nb::raise_python_error();
  return nb::steal(result);
}

inline bool is_sequence(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
}

/// A tuple of the items as they are now, since converting one may run code that changes a list.
inline nb::tuple items_of(nb::handle sequence) {
  return nb::steal<nb::tuple>(checked(PySequence_Tuple(sequence.ptr())).release());
}

inline const char* type_name_of(nb::handle value) { return Py_TYPE(value.ptr())->tp_name; }

std::string_view text_of(nb::handle string);
nb::object shape_tuple(Dims dims);

/// Whether `value` is `snapshot`, or a number or string of the same type and bits.
bool same_constant(PyObject* snapshot, PyObject* value);

/// Whether a list or tuple holds the same constants as `snapshot`, a tuple.
bool same_items(PyObject* snapshot, PyObject* sequence);

/// Drops a reference from any thread, with or without the GIL, even after the interpreter's end.
void release_object(void* object) noexcept;

/// A reference that may be copied and destroyed where `release_object` may be called.
using SharedObject = std::shared_ptr<PyObject>;
inline SharedObject share_object(nb::handle object) {
  return {object.inc_ref().ptr(), release_object};
}

/// `opdock.<module>.<name>`: a part of the bindings that is written in Python.
nb::object python_part(const char* module, const char* name);

/// Creates a raw type and adds it to the module under the last part of its name.
PyTypeObject* add_type(nb::module_& module, PyType_Spec spec);

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

/// Frees an instance of a raw type, once its members are destroyed.
inline void free_instance(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

/// Before 3.14, Python ends a daemon thread that asks for the GIL during exit by unwinding its
/// stack, which aborts the process in a destructor. Such a thread waits here for the end instead.
[[noreturn]] void wait_for_exit() noexcept;

/// Lets other Python threads run while it lives.
class Unlocked {
 public:
  Unlocked() = default;
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Runs `work`, and lets other Python threads run meanwhile if it `is_long`.
template <class Work>
auto run_unlocked_if(bool is_long, const Work& work) {
  if (!is_long) return work();
  const Unlocked unlocked;
  return work();
}

nb::object dtype_object(DType dtype);

/// Takes opdock's, NumPy's and torch's dtypes, and their names.
std::optional<DType> find_dtype_of(nb::handle value);

/// Whether a trace failed because it needed a size that a kernel decides.
bool is_undecided_size(const std::exception& error);

void add_errors(nb::module_& module);

}  // namespace opdock::python
