// Turns whatever an author's code throws into a status, for no exception may leave a plugin.
#pragma once

#include <exception>
#include <new>

#include "unit.hpp"

namespace opdock::detail {

/// A second base of an exception that knows its own status.
struct WithStatus {
  OpdockStatus status;
};

// <stdexcept> would double the build time of an element-wise plugin. Only a source that has
// included it can throw its classes, so each unit has its own copy of this function.
[[maybe_unused]] static OpdockStatus status_of_exception() noexcept {
  try {
    throw;
  } catch (const WithStatus& error) {
    return error.status;
  } catch (const std::bad_alloc&) {
    return OPDOCK_OUT_OF_MEMORY;
#if defined(_GLIBCXX_STDEXCEPT) || defined(_LIBCPP_STDEXCEPT)
  } catch (const std::invalid_argument&) {
    return OPDOCK_VALUE_ERROR;
  } catch (const std::domain_error&) {
    return OPDOCK_VALUE_ERROR;
  } catch (const std::out_of_range&) {
    return OPDOCK_VALUE_ERROR;
  } catch (const std::length_error&) {
    return OPDOCK_VALUE_ERROR;
#endif
  } catch (...) {
    return OPDOCK_RUNTIME_ERROR;
  }
}

/// Call it inside a catch clause: it hands the exception's text to the host.
[[maybe_unused, gnu::cold, gnu::noinline]] static OpdockStatus report_exception() noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    host->set_error(error.what());
  } catch (const char* text) {
    host->set_error(text);
  } catch (...) {
    host->set_error("the kernel threw something that is not a std::exception");
  }
  return status_of_exception();
}

template <class Body>
OpdockStatus guarded(const Body& body) noexcept {
  try {
    body();
    return OPDOCK_OK;
  } catch (...) {
    return report_exception();
  }
}

}  // namespace opdock::detail
