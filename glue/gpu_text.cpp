#include "glue/gpu_text.hpp"

#include "glue/cpp_text.hpp"
#include "glue/recipe.hpp"
#include "nvrtc/compiler.hpp"
#include "schema/fail.hpp"

namespace opdock::glue {
namespace {

Path preprocessed_file(const Unit& unit) { return unit.file(".gpu.ii"); }

bool is_line_marker(std::string_view line) { return line.starts_with("# "); }

/// Holds no path of the machine that built it.
std::string text_to_embed(std::string_view preprocessed) {
  std::string text;
  for (const std::string_view line : code_lines(preprocessed)) {
    if (line.starts_with(start_of_gpu_check)) break;
    const size_t start = line.find_first_not_of(" \t\r");
    if (start != std::string_view::npos && !is_line_marker(line)) {
      text.append(line.substr(start)) += '\n';
    }
  }
  return text;
}

/// In a namespace, as the runtime compiles it.
std::string text_to_check(std::string_view preprocessed) {
  std::string text = "namespace opdock_checked {\n";
  for (const std::string_view line : code_lines(preprocessed)) {
    if (!is_line_marker(line)) {
      text.append(line) += '\n';
    } else if (!line.starts_with("# 0 ")) {
      text += fmt::format("#line{}\n", line.substr(1, line.rfind('"')));
    }
  }
  return text + "}\n";
}

}  // namespace

void make_gpu_text(const Unit& unit, const Words& compiler, const Words& flags) {
  Words command = compiler;
  command += recipe().preprocess_for_gpu;
  command.push_back("-I" + (share_folder() / "gpu_include").string());
  command += flags;
  command += {"-MD", "-MF", unit.file(".gpu.d"), "-MQ", unit.file(".gpu.stamp")};
  command += {"-x", "c++", unit.gpu_input(), "-o", preprocessed_file(unit)};
  if (!run_program(command)) {
    fail(ErrorKind::runtime,
         "{} cannot be built for the GPU. Element functions with a cuda kernel may include their "
         "own headers, <opdock/math.hpp>, and the standard headers in {}",
         unit.source.string(), (share_folder() / "gpu_include").string());
  }
  write_if_changed(unit.gpu_literal(),
                   string_literal(text_to_embed(read_file(preprocessed_file(unit)))) + "\n");
}

void check_gpu_text(const Unit& unit) {
  std::optional<nvrtc::Compiler> compiler;
  try {
    compiler = nvrtc::Compiler::open();
  } catch (const Error& error) {
    fmt::print(stderr, "warning: could not check that {} compiles for the GPU: {}\n",
               unit.source.string(), error.what());
    return;
  }
  // Down to machine code, for only that step finds a call of a function that has no body.
  const nvrtc::Compiled result =
      compiler->compile(text_to_check(read_file(preprocessed_file(unit))), unit.name,
                        {compiler->architectures().front()});
  if (!result.ok) {
    fail(ErrorKind::runtime, "{} does not compile for the GPU:\n{}", unit.source.string(),
         result.log);
  }
}

}  // namespace opdock::glue
