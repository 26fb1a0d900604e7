// The base of `opdock.ops` and `plugin.ops`. It remembers what a subclass's `_find(name)` gave,
// until a plugin is loaded, reloaded or unloaded.
#include "op_object.hpp"

namespace opdock::python {
namespace {

struct NamespaceObject {
  PyObject ob_base;
  PyObject* known;  // a dict of ops, which refer to nothing; null at first
  uint64_t generation;
};

nb::object find(NamespaceObject& self, PyObject* name) {
  if (PyObject* ordinary = PyObject_GenericGetAttr(&self.ob_base, name)) return nb::steal(ordinary);
  if (!PyErr_ExceptionMatches(PyExc_AttributeError) || text_of(name).starts_with("__")) {
    nb::raise_python_error();
  }
  PyErr_Clear();

  const uint64_t generation = registry_generation();
  nb::object op =
      nb::handle(&self.ob_base).type().attr("_find")(nb::handle(&self.ob_base), nb::handle(name));
  if (!self.known || self.generation != generation) {
    Py_XSETREF(self.known, checked(PyDict_New()).release().ptr());
    self.generation = generation;
  }
  nb::handle(self.known)[nb::handle(name)] = op;
  return op;
}

PyObject* get_attribute(PyObject* object, PyObject* name) {
  auto& self = *reinterpret_cast<NamespaceObject*>(object);
  if (self.known && self.generation == registry_generation()) {
    if (PyObject* op = PyDict_GetItemWithError(self.known, name)) return Py_NewRef(op);
  }
  return guarded([&] { return find(self, name); });
}

void destroy_namespace(PyObject* self) {
  Py_XDECREF(reinterpret_cast<NamespaceObject*>(self)->known);
  free_instance(self);
}

}  // namespace

void add_namespace_type(nb::module_& module) {
  std::array slots = {slot(Py_tp_getattro, get_attribute), slot(Py_tp_dealloc, destroy_namespace),
                      PyType_Slot{}};
  add_type(module, {"opdock._native.Namespace", sizeof(NamespaceObject), 0,
                    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()});
}

}  // namespace opdock::python
