// The compilers and flags that the environment asks for.
#pragma once

#include <optional>

#include "glue/files.hpp"

namespace opdock::cli {

/// The variable's value, split as a shell would; nothing in it is run. Empty when it is not set.
glue::Words words_of_variable(const char* name);

/// CXX, or `c++`.
glue::Words find_compiler();

/// By its name: asking the compiler would slow every build.
bool is_clang(const glue::Words& compiler);

/// CUDACXX, or else the first in CUDA_HOME, CUDA_PATH, PATH and /usr/local/cuda. No value where
/// there is none, or OPDOCK_CUDA is OFF or 0.
std::optional<glue::Path> find_nvcc();

/// CUDAARCHS, which is a list as CMake writes one.
glue::Words cuda_architectures();

}  // namespace opdock::cli
