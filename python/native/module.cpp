#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "flat_graphs.hpp"
#include "gradients.hpp"
#include "jitted.hpp"
#include "op_object.hpp"
#include "recording.hpp"
#include "registry.hpp"
#include "torch_bridge.hpp"
#include "tree.hpp"

namespace opdock::python {
namespace {

using namespace nb::literals;
using WithoutGil = nb::call_guard<Unlocked>;

std::vector<std::string> usable_devices() {
  std::vector<std::string> names;
  for (const DeviceKind kind : device_kinds) {
    const DeviceReport report = probe_devices(kind);
    for (size_t index = 0; report.problem.empty() && index < report.devices.size(); ++index) {
      names.push_back(to_string(Device{kind, int16_t(index)}));
    }
  }
  return names;
}

void add_devices(nb::module_& module) {
  module.def("devices", usable_devices, WithoutGil(),
             "The names of the usable devices. Asking opens the vendors' libraries.");
  module.def(
      "require_device", [](std::string_view device) { require_device(parse_device(device)); },
      "device"_a, WithoutGil(), "Raises a RuntimeError with the cause when the device is absent.");
  module.def(
      "synchronize", [](std::string_view device) { synchronize(parse_device(device)); }, "device"_a,
      WithoutGil(), "Waits for the work that opdock has queued on the device.");
  module.def("set_ascend_dlpack_type", set_ascend_dlpack_type, "type"_a,
             "Sets the DLPack device type, 12 or 21, under which Ascend tensors are exported.");
  module.def("thread_count", thread_count, "The CPU threads that one call may use.");
  module.def("set_thread_count", set_thread_count, "count"_a, WithoutGil(),
             "Sets the CPU threads that one call may use. Results never depend on it.");
  module.def("empty_caches", empty_caches, WithoutGil(),
             "Returns cached memory to the system, on every device in use.");
  module.def(
      "memory_stats",
      [](std::string_view device) {
        const MemoryStats stats = memory_stats(parse_device(device));
        nb::dict bytes;
        bytes["in_use"] = stats.in_use;
        bytes["peak"] = stats.peak;
        bytes["cached"] = stats.cached;
        return bytes;
      },
      "device"_a = "cpu", "The bytes that are in use, were in use at the peak, and are cached.");
  module.def(
      "reset_peak_memory", [](std::string_view device) { reset_peak_memory(parse_device(device)); },
      "device"_a = "cpu", "Starts the peak of `memory_stats` afresh.");
}

void define(nb::module_& module) {
  // Ops and plugins live as long as the process, by design.
  nb::set_leak_warnings(false);
  module.attr("__version__") = OPDOCK_VERSION;
  Py_AtExit(close_devices);
  add_errors(module);
  add_tensor_type(module);
  add_op_type(module);
  add_namespace_type(module);
  add_jitted_type(module);
  add_gradients(module);
  add_flat_graphs(module);
  add_registry(module);
  add_devices(module);
  add_torch_bridge(module);
  module.def("map_tree", map_tree, "function"_a, "value"_a.none());
  module.def("is_tracing", is_tracing, "Whether this thread is inside jit or grad.");
  module.def("is_recording", Recording::is_active, "Whether this thread is inside jit.");
  module.def("watch", Recording::watch);
}

}  // namespace
}  // namespace opdock::python

NB_MODULE(_native, module) { opdock::python::define(module); }
