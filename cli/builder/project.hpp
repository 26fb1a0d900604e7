// What a folder without a CMakeLists.txt holds.
#pragma once

#include "glue/generate.hpp"

namespace opdock::cli {

/// The one JSON file, directly in `folder`, that is a plugin's schema.
glue::Path find_schema(const glue::Path& folder);

/// A unit in `work` for each C++ and CUDA source under `folder`. Hidden folders, build trees,
/// virtual environments, tests and projects of their own are passed over.
std::vector<glue::Unit> find_units(const glue::Path& folder, const glue::Path& work);

}  // namespace opdock::cli
