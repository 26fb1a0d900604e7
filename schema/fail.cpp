#include "schema/fail.hpp"

#include <fmt/format.h>

namespace opdock {

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

}  // namespace opdock
