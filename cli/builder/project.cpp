#include "cli/builder/project.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "schema/fail.hpp"
#include "schema/syntax.hpp"

namespace opdock::cli {
namespace {

namespace fs = std::filesystem;
using glue::Path;

bool is_hidden(const Path& path) { return path.filename().string().starts_with('.'); }

bool is_passed_over(const Path& folder) {
  const std::string name = folder.filename().string();
  const auto holds = [&](const char* marker) { return fs::exists(folder / marker); };
  return is_hidden(folder) || name == "build" || name == "test" || name == "tests" ||
         std::ranges::any_of(std::array{"CMakeCache.txt", "CMakeLists.txt", "pyvenv.cfg"}, holds);
}

std::vector<Path> find_sources(const Path& folder) {
  std::vector<Path> sources;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    const Path& path = entry->path();
    if (entry->is_directory()) {
      if (is_passed_over(path)) entry.disable_recursion_pending();
    } else if (!is_hidden(path) && glue::kind_of_source(path)) {
      sources.push_back(path);
    }
  }
  std::ranges::sort(sources);
  return sources;
}

}  // namespace

Path find_schema(const Path& folder) {
  std::set<Path> files, schemas;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const Path& path = entry.path();
    if (!entry.is_regular_file() || is_hidden(path) || path.extension() != ".json") continue;
    files.insert(path);
    std::string text = glue::read_file(path);
    std::erase(text, '\0');  // so that a schema in UTF-16 is found, and the parser can say so
    const auto has = [&](std::string_view key) { return text.find(key) != std::string::npos; };
    const bool is_editor_schema = path.stem().extension() == ".schema" && has("\"properties\"");
    if (has("\"plugin\"") && has("\"ops\"") && !is_editor_schema) schemas.insert(path);
  }
  // The parser can tell what is wrong with a lone file.
  if (files.size() == 1) return *files.begin();
  if (schemas.empty()) {
    fail(ErrorKind::runtime,
         R"({} has no CMakeLists.txt, and no schema: a .json file with "plugin" and "ops")",
         folder.string());
  }
  if (schemas.size() > 1) {
    fail(ErrorKind::runtime,
         "{} and {} are both schemas; give each plugin a folder, or list them in a CMakeLists.txt",
         schemas.begin()->string(), schemas.rbegin()->string());
  }
  return *schemas.begin();
}

std::vector<glue::Unit> find_units(const Path& folder, const Path& work) {
  std::vector<glue::Unit> units;
  std::set<std::string> names;
  for (const Path& source : find_sources(folder)) {
    std::string name = source.filename().string();
    std::ranges::replace_if(name, std::not_fn(is_word_letter), '_');
    while (!names.insert(name).second) name += '_';
    units.emplace_back(work, name, source);
  }
  return units;
}

}  // namespace opdock::cli
