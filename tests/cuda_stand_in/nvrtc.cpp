// Stands in for NVRTC: compiles CUDA source with g++, as host code whose every access is checked.
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/cuda_stand_in/module.hpp"

struct _nvrtcProgram {
  std::string source, log, image;
  bool is_ptx = false;
};

namespace {

constexpr std::array architectures = {75, 80, 90};
std::atomic<long> compilations = 0;

std::string read_file(const std::filesystem::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

/// The text after the next `open` and before the `close` that follows. Moves `at` past both.
std::string between(const std::string& text, size_t& at, std::string_view open,
                    std::string_view close) {
  const size_t begin = text.find(open, at) + open.size(), end = text.find(close, begin);
  at = end + close.size();
  return text.substr(begin, end - begin);
}

/// Turns `asm("a.b %0, %1;" : "=x"(to) : "y"(from));` into `a_b(to, from);`, and exports kernels.
std::string for_the_host(std::string text) {
  for (size_t start = 0; (start = text.find(" asm(\"", start)) != std::string::npos;) {
    size_t at = start;
    std::string name = between(text, at, "\"", " %0, %1;");
    std::ranges::replace(name, '.', '_');
    const std::string to = between(text, at, "(", ")"), from = between(text, at, "(", "))");
    text.replace(start, at - start, fmt::format(" stand_in::{}({}, {})", name, to, from));
  }
  std::string exports;
  for (size_t at = 0; (at = text.find("__launch_bounds__", at)) != std::string::npos;) {
    exports += fmt::format("STAND_IN_EXPORT({})\n", between(text, at, ") ", "("));
  }
  return text + '\n' + exports;
}

nvrtcResult read_size(const std::string& bytes, size_t* size) {
  *size = bytes.size();
  return NVRTC_SUCCESS;
}

nvrtcResult read_bytes(const std::string& bytes, char* destination) {
  std::ranges::copy(bytes, destination);
  return NVRTC_SUCCESS;
}

}  // namespace

extern "C" long stand_in_compilations() { return compilations; }

const char* nvrtcGetErrorString(nvrtcResult) { return "refused by the stand-in"; }

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 12;
  *minor = 0;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* list) {
  std::ranges::copy(architectures, list);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int,
                               const char* const*, const char* const*) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* arguments) {
  std::set<std::string> options(arguments, arguments + count);
  int architecture = 0;
  for (const int known : architectures) {
    program->is_ptx |= options.contains(fmt::format("--gpu-architecture=compute_{}", known));
    if (std::erase_if(options, [&](const std::string& option) {
          return option.ends_with(fmt::format("_{}", known));
        })) {
      architecture = known;
    }
  }
  const std::set<std::string> dialect = {"-std=c++17", "-default-device", "--fmad=false", "-w"};
  if (architecture == 0 || options != dialect) return NVRTC_ERROR_INVALID_OPTION;

  std::string folder = std::filesystem::temp_directory_path() / "opdock-stand-in-XXXXXX";
  if (!mkdtemp(folder.data())) return NVRTC_ERROR_INTERNAL_ERROR;
  std::ofstream(folder + "/kernel.cpp") << for_the_host(program->source);
  const std::string command = fmt::format(
      "cd '{}' && g++ -std=c++17 -w -O0 -pipe -shared -fPIC -fvisibility=hidden -fno-exceptions "
      "-ffp-contract=off -nostdinc++ -nostdlib -fsanitize=kernel-address,alignment "
      "--param asan-instrumentation-with-call-threshold=0 --param asan-stack=0 "
      "--param asan-globals=0 -D__CUDA_ARCH__={}0 -include '" PRELUDE
      "' kernel.cpp -lgcc -lm -o kernel.so 2>log",
      folder, architecture);
  const bool is_compiled = std::system(command.c_str()) == 0;
  ++compilations;
  program->log = read_file(folder + "/log") + '\0';
  const std::string library = read_file(folder + "/kernel.so");
  const stand_in::ImageHeader header{architecture, program->is_ptx, library.size()};
  program->image = std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + library;
  std::filesystem::remove_all(folder);
  return is_compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
  return read_size(program->log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return read_bytes(program->log, log);
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* size) {
  return read_size(program->image, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx) { return read_bytes(program->image, ptx); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
  return read_size(program->is_ptx ? "" : program->image, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return read_bytes(program->is_ptx ? "" : program->image, cubin);
}
