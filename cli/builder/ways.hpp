// The two ways to build a folder. Each takes an absolute path, and builds in its build/.
#pragma once

#include <algorithm>
#include <thread>

#include "glue/files.hpp"

namespace opdock::cli {

/// Gives the project's plugins, of which there is at least one.
std::vector<glue::Path> build_with_cmake(const glue::Path& folder);

/// Finds the schema and the sources, and runs the compiler on what has changed.
glue::Path build_directly(const glue::Path& folder);

inline int job_count() { return std::max(1, int(std::thread::hardware_concurrency())); }

}  // namespace opdock::cli
