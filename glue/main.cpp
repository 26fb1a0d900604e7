// The steps that opdock_add_plugin runs while a plugin builds.
#include <algorithm>

#include "glue/generate.hpp"
#include "glue/gpu_text.hpp"
#include "glue/recipe.hpp"
#include "schema/fail.hpp"

namespace opdock::glue {
namespace {

constexpr std::string_view usage = R"(opdock-glue serves opdock_add_plugin. Its steps are:
  opdock-glue generate FOLDER SCHEMA nvcc|no-nvcc [UNIT SOURCE]...
  opdock-glue gpu FOLDER UNIT SOURCE COMPILER [FLAG]...
  opdock-glue nvcc FOLDER UNIT SOURCE NVCC [ARCHITECTURE]... -- [FLAG]...
To build a plugin from a folder, run `opdock build`.
)";

void generate_step(const Path& folder, const Words& words) {
  std::vector<Unit> units;
  for (size_t at = 2; at + 1 < words.size(); at += 2) {
    units.emplace_back(folder, words[at], words[at + 1]);
  }
  const std::vector<Path> read = generate(read_schema(words[0]), folder, units, words[1] == "nvcc");
  write_depfile(folder / "plugin-table.d", folder / "plugin-table.stamp", read);
}

void gpu_step(const Unit& unit, const Words& command) {
  if (std::filesystem::is_empty(unit.gpu_input())) {
    write_if_changed(unit.gpu_literal(), "");
    write_depfile(unit.file(".gpu.d"), unit.file(".gpu.stamp"), {unit.gpu_input()});
    return;
  }
  make_gpu_text(unit, {command[0]}, Words(command.begin() + 1, command.end()));
  check_gpu_text(unit);
}

void nvcc_step(const Unit& unit, const Words& command) {
  const auto separator = std::ranges::find(command, "--");
  if (separator == command.begin() || separator == command.end()) {
    fail(ErrorKind::runtime, "expected NVCC [ARCHITECTURE]... -- [FLAG]...");
  }
  if (!run_program(nvcc_command(command[0], Words(command.begin() + 1, separator),
                                Words(separator + 1, command.end()), unit.translation_unit(),
                                unit.file(".o")))) {
    fail(ErrorKind::runtime, "{} does not compile", unit.source.string());
  }
  // nvcc leaves the spaces in the rule's target unescaped.
  write_depfile(unit.file(".o.d"), unit.file(".o"), read_depfile(unit.file(".o.d")));
}

int run_step(const Words& words) {
  if (words.size() >= 4 && words[0] == "generate") {
    generate_step(words[1], Words(words.begin() + 2, words.end()));
  } else if (words.size() >= 5 && (words[0] == "gpu" || words[0] == "nvcc")) {
    const auto step = words[0] == "gpu" ? gpu_step : nvcc_step;
    step(Unit(words[1], words[2], words[3]), Words(words.begin() + 4, words.end()));
  } else {
    fmt::print(stderr, usage);
    return 2;
  }
  return 0;
}

}  // namespace
}  // namespace opdock::glue

int main(int count, char** arguments) {
  try {
    return opdock::glue::run_step({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
