// Files and programs, as a build needs them. Each function throws an Error that names the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::glue {

using Path = std::filesystem::path;
using Words = std::vector<std::string>;

std::string read_file(const Path& file);

/// Leaves a file that already holds `text` untouched, so nothing that depends on it is rebuilt.
void write_if_changed(const Path& file, std::string_view text);

/// Writes a rule in Make's syntax, as compilers do for -MD.
void write_depfile(const Path& depfile, const Path& target, const std::vector<Path>& inputs);

/// The inputs of the first rule in such a file.
std::vector<Path> read_depfile(const Path& depfile);

/// Runs `command` without a shell, and tells whether it succeeded. Its output goes to stderr.
bool run_program(const Words& command);

inline Words& operator+=(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

}  // namespace opdock::glue
