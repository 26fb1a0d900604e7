#pragma once

#include <opdock/abi/base.h>

#include <stdexcept>
#include <string>

namespace opdock {

enum class ErrorKind : OpdockStatus {
  runtime = OPDOCK_RUNTIME_ERROR,
  type = OPDOCK_TYPE_ERROR,
  value = OPDOCK_VALUE_ERROR,
  out_of_memory = OPDOCK_OUT_OF_MEMORY,
  load = OPDOCK_LOAD_ERROR,
  lookup = OPDOCK_LOOKUP_ERROR,
  device = OPDOCK_DEVICE_ERROR,
};

/// What opdock throws. The kind picks the C status and the Python class.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace opdock
