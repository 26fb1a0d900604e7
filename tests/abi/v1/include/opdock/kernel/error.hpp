#pragma once

// First, because boundary.hpp looks for it.
#include <stdexcept>
#include <string>

#include "../detail/boundary.hpp"

namespace opdock {

/// A kernel may throw anything. This exception also picks the status that the caller gets.
class KernelError : public std::runtime_error, public detail::WithStatus {
 public:
  KernelError(OpdockStatus status, const std::string& message)
      : std::runtime_error(message), WithStatus{status} {}
};

namespace detail {

/// For the result of a function of the host's table.
inline void throw_if_failed(OpdockStatus status) {
  if (status != OPDOCK_OK) throw KernelError(status, host->error_text());
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_out_of_range(const char* what,
                                                                      std::int64_t index,
                                                                      const char* limit_name,
                                                                      std::int64_t limit) {
  throw KernelError(OPDOCK_VALUE_ERROR, std::string(what) + " " + std::to_string(index) +
                                            " is out of range for " + limit_name + " " +
                                            std::to_string(limit));
}

}  // namespace detail
}  // namespace opdock
