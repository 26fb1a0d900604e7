// Putting text into other languages so that it stays text, and printing.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace opdock::cli {

/// One word of a POSIX shell.
std::string shell_word(std::string_view text);

/// Without the control characters that would steer a terminal.
std::string printable(std::string_view text);

/// "1 op", "2 ops"
inline std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// `text_of` each of `items`, with `separator` between them.
template <class Items, class TextOf>
std::string joined(const Items& items, std::string_view separator, const TextOf& text_of) {
  std::string text;
  bool is_first = true;
  for (const auto& item : items) {
    if (!is_first) text += separator;
    is_first = false;
    text += text_of(item);
  }
  return text;
}

template <class Items>
std::string joined(const Items& items, std::string_view separator = ", ") {
  return joined(items, separator, [](std::string_view item) { return item; });
}

/// These throw when the standard output cannot take the text.
void write_output(std::string_view text);
void flush_output();

template <class... Args>
void print(fmt::format_string<Args...> format, Args&&... arguments) {
  write_output(fmt::format(format, std::forward<Args>(arguments)...));
}

}  // namespace opdock::cli
