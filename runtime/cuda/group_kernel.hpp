// Runs a Group as one generated kernel, and a second pass where a reduction needs it.
#pragma once

#include <forward_list>

#include "runtime/backend.hpp"
#include "runtime/cuda/kernel_library.hpp"
#include "runtime/cuda/memory_pool.hpp"

namespace opdock::cuda {

/// Every generated kernel has one parameter, and blocks of `block_threads`.
struct KernelCall {
  CUfunction function;
  unsigned blocks;
  void* parameter;
  size_t parameter_bytes;
};

/// Where launches go. The call's parameter is valid only until `launch` returns.
class Launcher {
 public:
  virtual void launch(const KernelCall& call) = 0;

 protected:
  ~Launcher() = default;
};

class GroupKernel final : public GroupLaunch {
 public:
  GroupKernel(const Card& card, MemoryPool& pool, KernelLibrary& library, Group group,
              Iteration iteration);

  void run(void* const* pointers, NodeAttrs attrs) const override;

 private:
  /// The kernel for some values of the string attributes, and lengths of the lists.
  struct Variant {
    std::vector<FixedAttr> fixed_attrs;
    ParameterLayout parameters;
    Kernel kernel;
    std::string launching;  // for errors
    int64_t scratch_bytes = 0;

    bool admits(NodeAttrs attrs) const;
  };

  const Variant& variant_for(NodeAttrs attrs) const;
  void issue(const Variant& variant, void* const* pointers, NodeAttrs attrs, std::byte* scratch,
             Launcher& launcher) const;

  const Card& card_;
  MemoryPool& pool_;
  KernelLibrary& library_;
  const Group group_;
  const Iteration iteration_;
  const LaunchPlan plan_;

  mutable std::mutex mutex_;
  mutable std::forward_list<Variant> variants_;
  mutable std::atomic<const Variant*> latest_ = nullptr;
};

}  // namespace opdock::cuda
