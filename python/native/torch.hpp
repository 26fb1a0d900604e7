// The quick way to and from torch tensors, through DLPack's C exchange API. It takes plain tensors
// alone, and leaves every other case to `opdock._hosts.Torch`.
#pragma once

#include "binding.hpp"
#include "runtime/dlpack_abi.hpp"

namespace opdock::python {

class TorchAccess {
 public:
  /// Null unless the adapter offers a version of the API that we know. Lives as the process does.
  static const TorchAccess* create(nb::handle adapter);

  /// Null for a tensor that is not plain. The result keeps the Python object alive, which is not
  /// enough once `tensor.data = ...` may run: see `pin_storage`.
  Tensor borrow(nb::handle tensor) const;

  /// Makes what `borrow` gave hold torch's storage itself.
  static void pin_storage(const Tensor& borrowed);

  Stream current_stream(Device device) const;
  nb::object wrap(const Tensor& tensor) const;

 private:
  bool is_plain(nb::handle tensor) const;

  const dlpack::ExchangeApi* api_ = nullptr;
  nb::handle requires_grad_, is_negative_;  // descriptors
  nb::handle forward_mode_, level_name_;    // torch.autograd.forward_ad's globals, and a key
};

}  // namespace opdock::python
