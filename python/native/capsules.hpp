// DLPack's Python protocol.
#pragma once

#include "label.hpp"

namespace opdock::python {

/// Borrows from an object with `__dlpack__`, ordered before the current stream of its device.
Tensor import_dlpack(nb::handle producer, const Label& label);

/// `Tensor.__dlpack__`.
nb::object export_dlpack(const Tensor& tensor, nb::handle stream, nb::handle max_version,
                         nb::handle dl_device, nb::handle copy);

/// `Tensor.__dlpack_device__`.
nb::object dlpack_device_tuple(Device device);

/// The device that `producer.__dlpack_device__()` names.
Device device_of_producer(nb::handle producer, const Label& label);

}  // namespace opdock::python
