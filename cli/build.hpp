// `opdock build`: from a folder with a schema and sources to a plugin.
#pragma once

#include <filesystem>

namespace opdock::cli {

/// Builds in `folder`/build, through CMake where there is a CMakeLists.txt, and gives the plugin's
/// path. The tools' output goes to stderr. Of a project with several plugins, it prints the others.
std::filesystem::path build_plugin(const std::filesystem::path& folder);

}  // namespace opdock::cli
