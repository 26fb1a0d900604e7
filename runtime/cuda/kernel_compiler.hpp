// From generated source to an image for one card. None of this needs a card or a driver.
#pragma once

#include <opdock/registry.hpp>

#include "nvrtc/compiler.hpp"
#include "runtime/cuda/kernel_source.hpp"

namespace opdock::cuda {

/// A cubin for an architecture that NVRTC knows, or else PTX for the newest one before it. Throws a
/// device error for a card that is older than them all.
nvrtc::Target choose_target(const nvrtc::Compiler& compiler, int architecture);

/// Throws a load error with NVRTC's log.
std::string compile_kernel(const nvrtc::Compiler& compiler, const KernelSource& source,
                           nvrtc::Target target);

/// Compiles each CUDA element function of `op`, for each choice of dtypes, as a call would, and
/// returns their number. Throws a device error where NVRTC is absent, and otherwise as above.
int compile_element_kernels(const Op& op);

}  // namespace opdock::cuda
