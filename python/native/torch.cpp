#include "torch.hpp"

namespace opdock::python {

const TorchAccess* TorchAccess::create(nb::handle adapter) {
  const nb::object parts = adapter.attr("direct_access")();
  if (parts.is_none()) return nullptr;
  const auto* api = static_cast<const dlpack::ExchangeApi*>(
      PyCapsule_GetPointer(nb::object(parts[0]).ptr(), "dlpack_exchange_api"));
  if (!api) nb::raise_python_error();
  while (api && api->version.major != dlpack::version.major) api = api->older;
  if (!api || !api->view_object) return nullptr;

  auto* access = new TorchAccess;
  access->api_ = api;
  access->requires_grad_ = parts[1].inc_ref();
  access->is_negative_ = parts[2].inc_ref();
  access->forward_mode_ = parts[3].inc_ref();
  access->level_name_ = PyUnicode_InternFromString("_current_level");
  access->impl_requires_grad_ =
      reinterpret_cast<Getter>(PyLong_AsVoidPtr(nb::object(parts[4]).ptr()));
  access->handle_is_negative_ =
      reinterpret_cast<Getter>(PyLong_AsVoidPtr(nb::object(parts[5]).ptr()));
  return access;
}

// The view looks at none of these.
bool TorchAccess::is_plain(nb::handle tensor) const {
  PyObject* object = tensor.ptr();
  PyObject* level = PyDict_GetItemWithError(forward_mode_.ptr(), level_name_.ptr());
  if (!level || PyLong_AsLong(level) >= 0) return false;
  if (impl_requires_grad_) {
    const auto* handle = reinterpret_cast<void* const*>(object + 1);
    return !impl_requires_grad_(*handle) && !handle_is_negative_(handle);
  }
  const descrgetfunc get = Py_TYPE(requires_grad_.ptr())->tp_descr_get;
  return checked(get(requires_grad_.ptr(), object, nullptr)).is(Py_False) &&
         checked(PyObject_Vectorcall(is_negative_.ptr(), &object, 1, nullptr)).is(Py_False);
}

Tensor TorchAccess::borrow(nb::handle tensor) const {
  if (!is_plain(tensor)) return {};
  OpdockTensor view;
  if (api_->view_object(tensor.ptr(), &view) != 0) {
    PyErr_Clear();
    return {};
  }
  const std::optional<DType> dtype = find_dtype(view.dtype);
  const bool on_known_device = view.device.type == dlpack::cpu || view.device.type == dlpack::cuda;
  const uintptr_t address = reinterpret_cast<uintptr_t>(view.data) + view.byte_offset;
  if (!on_known_device || !view.data || !dtype || (address & (view.dtype.bits / 8 - 1)) != 0) {
    return {};
  }
  const Owner owner = {tensor.inc_ref().ptr(), release_object};
  if (view.device.type != dlpack::cpu || !view.strides) return dlpack::borrow(view, owner, false);
  const size_t rank = view.rank;
  return Tensor::borrow(static_cast<char*>(view.data) + view.byte_offset, Dims(view.shape, rank),
                        Dims(view.strides, rank), *dtype, {}, owner);
}

void TorchAccess::end_loan(const Tensor& borrowed) {
  Owner& owner = borrowed.body()->storage.owner;
  const nb::handle tensor = static_cast<PyObject*>(owner.context);
  if (borrowed.body()->references.load(std::memory_order_acquire) > 1) {
    owner.context = tensor.attr("detach")().release().ptr();
  } else {
    owner = {};
  }
  tensor.dec_ref();
}

Stream TorchAccess::current_stream(Device device) const {
  const OpdockDevice where = dlpack_device(device);
  Stream stream = nullptr;
  if (api_->current_stream(where.type, where.index, &stream) != 0) nb::raise_python_error();
  return stream;
}

nb::object TorchAccess::wrap(const Tensor& tensor) const {
  void* object = nullptr;
  DLManagedTensorVersioned* managed = to_dlpack(tensor, opdock::current_stream(tensor.device()));
  if (api_->import_object(managed, &object) != 0) nb::raise_python_error();
  return nb::steal(static_cast<PyObject*>(object));
}

}  // namespace opdock::python
