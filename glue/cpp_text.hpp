// Puts any text into generated C++ so that it stays text.
#pragma once

#include "glue/files.hpp"

namespace opdock::glue {

/// A string literal in plain ASCII. Text of several lines gives adjacent literals, one a line.
std::string string_literal(std::string_view text);

/// Throws for a path that C++ has no way to include.
std::string include_line(const Path& file);

}  // namespace opdock::glue
