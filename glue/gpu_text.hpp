// Makes the self-contained text that the runtime compiles for the GPU, and checks it.
#pragma once

#include "glue/generate.hpp"

namespace opdock::glue {

/// In a unit's GPU input, what starts with these words only serves the check, and is not embedded.
inline constexpr std::string_view start_of_gpu_check = "struct opdock_checked_attr";

/// Preprocesses the unit's GPU input into its GPU literal, and lists what that read in the unit's
/// ".gpu.d" file, for the target ".gpu.stamp". `flags` are the plugin's -I and -D.
void make_gpu_text(const Unit& unit, const Words& compiler, const Words& flags);

/// Throws with NVRTC's errors, at the author's lines. Warns where there is no NVRTC.
void check_gpu_text(const Unit& unit);

}  // namespace opdock::glue
