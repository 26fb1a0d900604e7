#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <opdock/error.hpp>
#include <opdock/schema.hpp>

#include <algorithm>
#include <functional>

namespace opdock::test {

/// The tests write JSON with backticks for its quotes.
inline std::string with_quotes(std::string text) {
  std::replace(text.begin(), text.end(), '`', '"');
  return text;
}

inline PluginSchema parse_ops(const std::string& ops) {
  return parse_schema(with_quotes("{`plugin`: `p`, `ops`: [" + ops + "]}"), "p.json");
}

/// An op called Op, from its other keys.
inline OpSchema parse_op(const std::string& keys) {
  return parse_ops("{`name`: `Op`, " + keys + "}").ops[0];
}

/// What `action` gives, or the kind and text of what it throws.
inline std::string outcome(const std::function<std::string()>& action) {
  try {
    return action();
  } catch (const Error& error) {
    const char* kind = error.kind() == ErrorKind::type    ? "TypeError"
                       : error.kind() == ErrorKind::value ? "ValueError"
                       : error.kind() == ErrorKind::load  ? "LoadError"
                                                          : "OtherError";
    return fmt::format("{}: {}", kind, error.what());
  }
}

inline std::string repeated(std::string_view text, size_t times) {
  std::string result;
  for (size_t i = 0; i < times; ++i) result += text;
  return result;
}

}  // namespace opdock::test
