#include "capsules.hpp"

#include "recording.hpp"
#include "runtime/dlpack_abi.hpp"

namespace opdock::python {
namespace {

using namespace nb::literals;

template <class Managed>
constexpr bool is_versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;

template <class Managed>
constexpr const char* fresh_name = is_versioned<Managed> ? "dltensor_versioned" : "dltensor";

template <class Managed>
Tensor consume(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), fresh_name<Managed>));
  if (!managed) nb::raise_python_error();
  PyCapsule_SetName(capsule.ptr(),
                    is_versioned<Managed> ? "used_dltensor_versioned" : "used_dltensor");
  return from_dlpack(managed);
}

template <class Managed>
nb::object make_capsule(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, fresh_name<Managed>, [](PyObject* self) {
    if (!PyCapsule_IsValid(self, fresh_name<Managed>)) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, fresh_name<Managed>));
    unused->deleter(unused);
  });
  if (!capsule) managed->deleter(managed);
  return checked(capsule);
}

// In the protocol, CUDA's default stream is 1, and -1 asks for no ordering.
constexpr intptr_t default_cuda_stream = 1;
constexpr intptr_t no_ordering = -1;

nb::object stream_argument(Device device) {
  const auto stream = reinterpret_cast<intptr_t>(current_stream(device));
  if (stream) return nb::int_(stream);
  return device.kind == DeviceKind::cuda ? nb::object(nb::int_(default_cuda_stream)) : nb::none();
}

Stream consumer_stream(nb::handle argument, Device device) {
  if (argument.is_none() || device == Device{}) return nullptr;
  Stream stream = PyLong_AsVoidPtr(argument.ptr());
  if (PyErr_Occurred()) nb::raise_python_error();
  const auto number = reinterpret_cast<intptr_t>(stream);
  if (number == no_ordering) return current_stream(device);
  return number == default_cuda_stream ? nullptr : stream;
}

[[noreturn]] void refuse_import(const Label& label, const Error& cause) {
  label.refuse(cause.kind(), fmt::format("cannot be read: {}", cause.what()));
}

[[noreturn]] void refuse_export(const char* reason) {
  PyErr_SetString(PyExc_BufferError, reason);
  nb::raise_python_error();
}

}  // namespace

Device device_of_producer(nb::handle producer, const Label& label) {
  const nb::object pair = producer.attr("__dlpack_device__")();
  const OpdockDevice where = {nb::cast<int32_t>(nb::int_(pair[0])),
                              nb::cast<int32_t>(nb::int_(pair[1]))};
  try {
    return dlpack::to_device(where);
  } catch (const Error& error) {
    refuse_import(label, error);
  }
}

Tensor import_dlpack(nb::handle producer, const Label& label) {
  const nb::object stream = stream_argument(device_of_producer(producer, label));
  const nb::object method = producer.attr("__dlpack__");
  nb::object capsule;
  try {
    capsule = method("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    // This is how a producer from before DLPack 1.0 answers.
    if (!error.matches(PyExc_TypeError)) throw;
    capsule = method("stream"_a = stream);
  }
  try {
    return PyCapsule_IsValid(capsule.ptr(), fresh_name<DLManagedTensor>)
               ? consume<DLManagedTensor>(capsule)
               : consume<DLManagedTensorVersioned>(capsule);
  } catch (const Error& error) {
    refuse_import(label, error);
  }
}

nb::object dlpack_device_tuple(Device device) {
  const OpdockDevice where = dlpack_device(device);
  return nb::make_tuple(where.type, where.index);
}

nb::object export_dlpack(const Tensor& tensor, nb::handle stream, nb::handle max_version,
                         nb::handle dl_device, nb::handle copy) {
  const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
  Tensor shared = tensor.share();
  Recording::forbid_reuse();
  if (!dl_device.is_none() && !dl_device.equal(dlpack_device_tuple(shared.device()))) {
    if (!dl_device.equal(dlpack_device_tuple({}))) {
      refuse_export("a tensor is exported to its own device or to the CPU; use Tensor.to first");
    }
    shared = shared.to(Device{});
  } else if (copy.is(Py_True) || (!versioned && shared.is_read_only())) {
    // A consumer from before DLPack 1.0 cannot be told that memory is read-only.
    shared = shared.clone();
  }
  if (copy.is(Py_False) && shared.body() != tensor.body()) {
    refuse_export("this tensor cannot be exported that way without a copy");
  }
  Stream consumer = consumer_stream(stream, shared.device());
  if (!versioned) return make_capsule(to_legacy_dlpack(shared, consumer));
  DLManagedTensorVersioned* managed = to_dlpack(shared, consumer);
  if (shared.body() != tensor.body()) managed->flags |= dlpack::copied_flag;
  return make_capsule(managed);
}

}  // namespace opdock::python
