#include "runtime/environment.hpp"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "schema/fail.hpp"

namespace opdock {

std::optional<int64_t> number_from_environment(const char* name, int64_t lowest, int64_t highest) {
  const char* value = std::getenv(name);
  if (!value || !*value) return std::nullopt;
  const std::string_view text = value;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < lowest || number > highest) {
    fail(ErrorKind::value, "{} is '{}', expected a whole number from {} to {}", name, text, lowest,
         highest);
  }
  return number;
}

}  // namespace opdock
