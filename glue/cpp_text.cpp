#include "glue/cpp_text.hpp"

#include "schema/fail.hpp"

namespace opdock::glue {

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    // Two question marks in a row could start a trigraph.
    if (letter == '"' || letter == '\\' || (letter == '?' && literal.back() == '?')) {
      literal += {'\\', letter};
    } else if (letter == '\n') {
      literal += "\\n\"\n\"";
    } else if (byte < ' ' || byte > '~') {
      literal += fmt::format("\\{:03o}", byte);
    } else {
      literal += letter;
    }
  }
  return literal + "\"";
}

std::string include_line(const Path& file) {
  if (file.string().find_first_of("\"\n\r") != std::string::npos) {
    fail(ErrorKind::runtime, "C++ cannot include a path with a quotation mark or a line break: {}",
         file.string());
  }
  return "#include \"" + file.string() + "\"\n";
}

}  // namespace opdock::glue
