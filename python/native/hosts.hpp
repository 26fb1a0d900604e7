// Which library a Python value belongs to.
#pragma once

#include "binding.hpp"

namespace opdock::python {

class TorchAccess;

struct Host {
  /// In the order of precedence for a call's results; `opdock` and `foreign` rank the same.
  enum class Kind : uint8_t { none, numpy_scalar, numpy, opdock, foreign };

  Kind kind = Kind::none;
  nb::handle adapter;                  // of a foreign one: an `opdock._hosts.Host`
  const TorchAccess* torch = nullptr;  // where its tensors can be read without Python
};

/// The result lives as long as the process.
const Host& host_of(nb::handle value);

}  // namespace opdock::python
