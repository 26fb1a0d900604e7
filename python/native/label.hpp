// Errors that name an argument.
#pragma once

#include "binding.hpp"

namespace opdock::python {

/// How an error names a value: "Add: a".
struct Label {
  std::string_view function;
  std::string_view argument;

  /// `problem` goes on from the name: "is a str, expected a tensor".
  [[noreturn, gnu::cold]] void refuse(ErrorKind kind, std::string_view problem) const {
    fail(kind, "{}: {} {}", function, argument, problem);
  }

  [[noreturn, gnu::cold]] void refuse_type(nb::handle value, std::string_view expected) const {
    fail(ErrorKind::type, "{}: {} has type {}, expected {}", function, argument,
         type_name_of(value), expected);
  }

  [[noreturn, gnu::cold]] void refuse_dtype(nb::handle dtype) const {
    fail(ErrorKind::type, "{}: {} has dtype {}, which opdock does not have", function, argument,
         text_of(nb::str(dtype)));
  }
};

inline DType require_dtype(nb::handle value, const Label& label) {
  const std::optional<DType> dtype = find_dtype_of(value);
  if (!dtype) {
    label.refuse(ErrorKind::type,
                 fmt::format("is {}, expected a dtype such as float32", text_of(nb::repr(value))));
  }
  return *dtype;
}

inline Device require_device_name(nb::handle value, const Label& label) {
  if (!PyUnicode_Check(value.ptr())) label.refuse_type(value, "a name such as 'cuda:0'");
  return parse_device(text_of(value));
}

}  // namespace opdock::python
