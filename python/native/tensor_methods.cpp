// The attributes and methods of opdock.Tensor.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "capsules.hpp"
#include "exchange.hpp"
#include "literals.hpp"
#include "numpy.hpp"
#include "recording.hpp"
#include "size_estimate.hpp"

/// Hands a method its own handle, which outlives a rebinding by another thread.
template <>
struct nanobind::detail::type_caster<opdock::Tensor> {
  NB_TYPE_CASTER(opdock::Tensor, const_name("Tensor"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    if (!opdock::python::is_tensor(source)) return false;
    opdock::python::Recording::watch_tensor(source);
    value = opdock::python::unwrap_tensor(source);
    return true;
  }

  static handle from_cpp(opdock::Tensor tensor, rv_policy, cleanup_list*) noexcept {
    return opdock::python::guarded([&] { return opdock::python::wrap_tensor(std::move(tensor)); });
  }
};

namespace opdock::python {
namespace {

using namespace nb::literals;

nb::handle type_object() { return reinterpret_cast<PyObject*>(tensor_type); }

template <class Method, class... Extra>
void add_method(const char* name, const Method& method, const Extra&... extra) {
  nb::cpp_function_def(method, nb::scope(type_object()), nb::name(name), nb::is_method(), extra...);
}

template <class Getter>
void add_property(const char* name, const Getter& getter, const char* doc) {
  type_object().attr(name) = nb::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))(
      nb::cpp_function(getter), nb::none(), nb::none(), doc);
}

/// A method that is written in Python, in `opdock._tensor`.
void add_python_method(const char* name, const char* function) {
  type_object().attr(name) = python_part("_tensor", function);
}

template <class Work>
auto copying(const Tensor& tensor, const Work& work) {
  return run_unlocked_if(is_large({&tensor, 1}), work);
}

Tensor converted_to(const Tensor& tensor, nb::handle target, nb::handle dtype_argument,
                    nb::handle device_argument) {
  if (!target.is_none()) {
    const bool is_device = PyUnicode_Check(target.ptr()) && !find_dtype(text_of(target));
    (is_device ? device_argument : dtype_argument) = target;
  }
  const DType dtype =
      dtype_argument.is_none() ? tensor.dtype() : require_dtype(dtype_argument, {"to", "dtype"});
  const Device device = device_argument.is_none()
                            ? tensor.device()
                            : require_device_name(device_argument, {"to", "device"});
  return Recording::transfer(copying(tensor, [&] { return tensor.to(dtype); }), device);
}

void copy_from(const Tensor& tensor, nb::handle source) {
  Exchange exchange(Exchange::Purpose::transfer);
  const Tensor values = exchange.take(source, {"copy_from", "source"});
  copying(tensor, [&] { tensor.copy_from(values); });
}

/// A copy that no trace records, for a tensor that changes its home.
Tensor relocated(const Tensor& tensor, const std::string& device) {
  std::vector<std::byte> elements(tensor.size() * size_of(tensor.dtype()));
  tensor.copy_to_host(elements.data());
  return Tensor::from_host(elements.data(), tensor.shape(), tensor.dtype(), parse_device(device));
}

void add_properties() {
  add_property(
      "shape", [](const Tensor& self) { return shape_tuple(Recording::read_shape(self)); },
      "A size per axis.");
  add_property(
      "strides", [](const Tensor& self) { return shape_tuple(self.strides()); },
      "The step along each axis, in elements.");
  add_property(
      "ndim", [](const Tensor& self) { return Recording::read_shape(self).size(); },
      "The number of axes.");
  add_property(
      "size",
      [](const Tensor& self) {
        Recording::read_shape(self);
        return self.size();
      },
      "The number of elements.");
  add_property(
      "dtype", [](const Tensor& self) { return dtype_object(self.dtype()); },
      "The type of the elements.");
  add_property(
      "device", [](const Tensor& self) { return to_string(self.device()); },
      "'cpu', 'cuda:0' or 'ascend:0'.");
  add_property(
      "is_traced", [](const Tensor& self) { return self.is_traced(); },
      "Whether this stands for a value inside jit or grad.");
}

}  // namespace

void add_tensor_methods(nb::module_& module) {
  add_properties();
  add_method(
      "numpy",
      [](const Tensor& self) {
        Recording::forbid_reuse();
        return to_numpy(self);
      },
      "The values as a NumPy array, which shares the memory of a CPU tensor.");
  add_method("item", to_number, "The only element, as a Python number.");
  add_method("to", converted_to, "target"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
             "device"_a = nb::none(),
             "The tensor with another device or dtype; no copy where nothing changes.");
  add_method(
      "clone", [](const Tensor& self) { return copying(self, [&] { return self.clone(); }); },
      "A row-major copy.");
  add_method(
      "contiguous",
      [](const Tensor& self) { return copying(self, [&] { return self.contiguous(); }); },
      "The tensor in row-major order; no copy where it is so already.");
  add_method("copy_from", copy_from, "source"_a,
             "Overwrites the elements with those of an array of the same shape and dtype.");
  add_method("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
             "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none());
  add_method("__dlpack_device__",
             [](const Tensor& self) { return dlpack_device_tuple(self.device()); });

  add_python_method("tolist", "to_list");
  add_python_method("__array__", "to_array");
  add_python_method("__len__", "length");
  add_python_method("__repr__", "describe");
  add_python_method("__format__", "formatted");
  add_python_method("__reduce__", "reduce");
  add_python_method("__pow__", "power");
  // Makes an array on the left of an operator leave the work to us.
  type_object().attr("__array_priority__") = 1000;

  module.def("peek", [](const Tensor& tensor) {
    Tensor values = tensor.peek();
    Recording::note_read(values);
    return values;
  });
  module.def("stop_gradient", [](const Tensor& tensor) { return stop_gradient(tensor); });
  module.def("is_scalar", [](const Tensor& tensor) { return tensor.is_scalar(); });
  module.def("apply_core_op", apply_core_op);
  module.def("relocated", relocated);
  module.def(
      "rebind",
      [](nb::handle object, Tensor tensor) {
        if (!is_tensor(object) || object.type().is(type_object())) {
          Label{"rebind", "object"}.refuse_type(object, "a subclass of Tensor");
        }
        unwrap_tensor(object) = std::move(tensor);
      },
      "Makes the object stand for another tensor. Traces that used it are made again.");
}

}  // namespace opdock::python
