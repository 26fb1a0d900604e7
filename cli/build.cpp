#include "cli/build.hpp"

#include "cli/builder/ways.hpp"
#include "cli/text.hpp"
#include "schema/fail.hpp"

namespace opdock::cli {

std::filesystem::path build_plugin(const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder)) {
    fail(ErrorKind::runtime, "{} is not a folder; expected one with a schema and sources",
         folder.string());
  }
  const glue::Path root = std::filesystem::canonical(folder);
  if (!std::filesystem::exists(root / "CMakeLists.txt")) return build_directly(root);
  const std::vector<glue::Path> plugins = build_with_cmake(root);
  for (size_t index = 0; index + 1 < plugins.size(); ++index) {
    print("{}\n", plugins[index].string());
  }
  return plugins.back();
}

}  // namespace opdock::cli
