#include "hosts.hpp"

#include <unordered_map>

#include "numpy.hpp"
#include "tensor_object.hpp"
#include "torch.hpp"

namespace opdock::python {
namespace {

Host describe(PyTypeObject* type) {
  if (PyType_IsSubtype(type, tensor_type)) return {Host::Kind::opdock};
  nb::object found =
      python_part("_hosts", "host_of")(nb::handle(reinterpret_cast<PyObject*>(type)));
  if (found.is_none()) return {};
  if (PyUnicode_Check(found.ptr())) {
    load_numpy();
    return {text_of(found) == "numpy" ? Host::Kind::numpy : Host::Kind::numpy_scalar};
  }
  const TorchAccess* torch = TorchAccess::create(found);
  return {Host::Kind::foreign, found.release(), torch};
}

}  // namespace

const Host& host_of(nb::handle value) {
  // Never destroyed, and each key holds a reference, so that its address is not used again.
  static auto& hosts = *new std::unordered_map<PyTypeObject*, Host>;
  static const std::pair<PyTypeObject* const, Host>* last = nullptr;

  PyTypeObject* type = Py_TYPE(value.ptr());
  if (last && last->first == type) return last->second;
  auto found = hosts.find(type);
  if (found == hosts.end()) {
    const Host host = describe(type);
    Py_INCREF(type);
    found = hosts.emplace(type, host).first;
  }
  last = &*found;
  return last->second;
}

}  // namespace opdock::python
