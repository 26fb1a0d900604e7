// Finds the functions of a C++ file from its tokens, without a compiler.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::glue {

struct SourceScan {
  /// The functions with a body at namespace scope, as `ns::name`, and the line of the first each.
  std::map<std::string, int> definitions;

  /// Every identifier outside comments and strings, and the line where it first is.
  std::map<std::string, int> mentions;

  /// Whether one of them is neither a template, inline nor static.
  bool has_plain_definition = false;

  /// What is included in quotes.
  std::vector<std::string> includes;
};

/// Macros are not expanded, and of conditions only `#if 0` is understood.
SourceScan scan_source(std::string_view text);

/// The lines of C++ text. A raw string stays whole, so its line may hold line breaks.
std::vector<std::string_view> code_lines(std::string_view text);

}  // namespace opdock::glue
