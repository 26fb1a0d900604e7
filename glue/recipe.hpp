// The flags that a plugin is built with, from the file that opdock_add_plugin reads too.
#pragma once

#include "glue/files.hpp"

namespace opdock::glue {

/// The installation, or the build tree, that the running program is in.
Path installation();

inline Path share_folder() { return installation() / "share" / "opdock"; }

struct Recipe {
  Words optimise;  // left out of a Debug build
  // Clang flattens only one level, and a helper that is left as a call runs as scalar baseline
  // code.
  Words optimise_with_clang;
  Words compile;
  Words link;
  Words link_unless_sanitized;
  Words preprocess_for_gpu;
  Words nvcc;
  Words cuda_architectures;
};

const Recipe& recipe();

/// Compiles a .cu unit into `object`, with a depfile `object`.d. `architectures` are written as for
/// CMAKE_CUDA_ARCHITECTURES; with none, the recipe's are used.
Words nvcc_command(const Path& nvcc, const Words& architectures, const Words& flags,
                   const Path& unit, const Path& object);

}  // namespace opdock::glue
