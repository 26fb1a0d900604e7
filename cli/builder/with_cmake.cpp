#include <opdock/registry.hpp>

#include <nlohmann/json.hpp>

#include "cli/builder/ways.hpp"
#include "schema/fail.hpp"

namespace opdock::cli {
namespace {

namespace fs = std::filesystem;
using glue::Path;

/// The shared libraries of the project, from the answer of CMake's file API.
std::vector<Path> libraries_in(const Path& build, const Path& reply) {
  std::vector<Path> libraries;
  for (const fs::directory_entry& entry : fs::directory_iterator(reply)) {
    if (!entry.path().filename().string().starts_with("target-")) continue;
    const auto target = nlohmann::json::parse(glue::read_file(entry.path()));
    if (target.at("type") != "MODULE_LIBRARY" && target.at("type") != "SHARED_LIBRARY") continue;
    const Path library = build / target.at("artifacts").at(0).at("path").get<std::string>();
    if (fs::exists(library)) libraries.push_back(library.lexically_normal());
  }
  std::ranges::sort(libraries);
  return libraries;
}

}  // namespace

std::vector<Path> build_with_cmake(const Path& folder) {
  const Path build = folder / "build";
  const Path file_api = build / ".cmake" / "api" / "v1";
  fs::create_directories(file_api / "query");
  glue::write_if_changed(file_api / "query" / "codemodel-v2", "");

  const Path package = install_prefix() / "lib" / "cmake" / "opdock";
  glue::Words configure = {"cmake",
                           "-S",
                           folder,
                           "-B",
                           build,
                           "--log-level=NOTICE",

                           "-Dopdock_DIR:PATH=" + package.string()};
  if (!fs::exists(build / "CMakeCache.txt") && std::getenv("CMAKE_BUILD_TYPE") == nullptr) {
    configure.emplace_back("-DCMAKE_BUILD_TYPE=Release");
  }
  if (!glue::run_program(configure)) {
    fail(ErrorKind::runtime, "CMake could not configure {}", folder.string());
  }
  if (!glue::run_program({"cmake", "--build", build, "--parallel", std::to_string(job_count())})) {
    fail(ErrorKind::runtime, "the build of {} failed", folder.string());
  }

  std::vector<Path> plugins;
  std::string refusals;
  for (const Path& library : libraries_in(build, file_api / "reply")) {
    try {
      read_plugin_file(library);
      plugins.push_back(library);
    } catch (const Error& error) {
      refusals += fmt::format("; {}", error.what());
    }
  }
  if (plugins.empty()) {
    fail(ErrorKind::runtime, "{} builds no plugin; expected a call of opdock_add_plugin{}",
         (folder / "CMakeLists.txt").string(), refusals);
  }
  return plugins;
}

}  // namespace opdock::cli
