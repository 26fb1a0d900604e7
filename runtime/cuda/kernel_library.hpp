// The generated kernels of one card, each compiled and loaded once.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "nvrtc/compiler.hpp"
#include "runtime/cuda/card.hpp"
#include "runtime/cuda/disk_cache.hpp"
#include "runtime/cuda/kernel_source.hpp"

namespace opdock::cuda {

/// Null where the source has no such function.
struct Kernel {
  CUfunction main = nullptr;
  CUfunction second_pass = nullptr;
  CUfunction put_piece = nullptr;
};

/// An NVRTC whose code the driver and the card can run. Throws a device error with the cause.
nvrtc::Compiler open_compiler_for(const CardInfo& card);

/// Modules stay loaded, as plugins do: queued work and the host's CUDA graphs may hold them.
class KernelLibrary {
 public:
  explicit KernelLibrary(const Card& card) : card_(card) {}

  /// Needs a CurrentContext.
  Kernel find_or_compile(const KernelSource& source);

 private:
  struct Tools {
    explicit Tools(const CardInfo& card);

    nvrtc::Compiler compiler;
    nvrtc::Target target;
    DiskCache disk{DiskCache::default_folder()};
  };

  struct Entry {
    std::mutex compiling;
    Kernel kernel;
  };

  CUmodule load_module(const KernelSource& source);

  const Card& card_;
  std::mutex mutex_;
  std::unique_ptr<Tools> tools_;  // general kernels and transfers work without them
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace opdock::cuda
