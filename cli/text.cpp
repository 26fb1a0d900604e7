#include "cli/text.hpp"

#include <algorithm>
#include <cstdio>

#include "registry/file.hpp"
#include "schema/fail.hpp"

namespace opdock::cli {
namespace {

void check_output() {
  if (std::ferror(stdout)) {
    fail(ErrorKind::runtime, "cannot write to the standard output: {}", last_system_error());
  }
}

}  // namespace

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) ||
           std::string_view("_-+./:=,").find(char(letter)) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::erase_if(result, [](unsigned char letter) {
    return std::iscntrl(letter) && letter != '\n' && letter != '\t';
  });
  return result;
}

void write_output(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  check_output();
}

void flush_output() {
  std::fflush(stdout);
  check_output();
}

}  // namespace opdock::cli
