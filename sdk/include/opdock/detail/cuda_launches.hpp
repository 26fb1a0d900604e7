// A plugin links the CUDA runtime statically, so only the plugin can see that a launch has failed.
#pragma once

#include <cuda_runtime_api.h>

#include "../kernel/error.hpp"

namespace opdock::detail {
namespace {

struct CudaLaunches {
  /// A kernel that threw may have left an error behind.
  static void begin() { cudaGetLastError(); }

  static void end() {
    const cudaError_t error = cudaGetLastError();
    if (error == cudaSuccess) return;
    std::string message = std::string("CUDA: ") + cudaGetErrorString(error);
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion) {
      message += "; the plugin was built for" + built_for() + ", and the GPU is " + current_gpu();
      throw KernelError(OPDOCK_DEVICE_ERROR, message);
    }
    throw KernelError(
        error == cudaErrorMemoryAllocation ? OPDOCK_OUT_OF_MEMORY : OPDOCK_RUNTIME_ERROR, message);
  }

 private:
  static std::string built_for() {
    std::string names;
    for (const int architecture : {__CUDA_ARCH_LIST__}) {
      names += " sm_" + std::to_string(architecture / 10);
    }
    return names;
  }

  static std::string current_gpu() {
    int device = 0, major = 0, minor = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
    return "sm_" + std::to_string(major * 10 + minor);
  }
};

}  // namespace
}  // namespace opdock::detail
