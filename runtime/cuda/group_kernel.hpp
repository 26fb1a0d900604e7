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
  std::span<const std::byte> parameter;
  std::string_view doing;  // for errors
};

void launch_on(const Driver& driver, Stream stream, const KernelCall& call);

/// Where a group's launches go: to the stream, or into a graph.
class Launcher {
 public:
  /// Memory for the launches that follow. A group asks at most once.
  virtual std::byte* scratch(int64_t bytes) = 0;

  /// The call's parameter is valid only until this returns.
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
  void issue(void* const* pointers, NodeAttrs attrs, Launcher& launcher) const;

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
