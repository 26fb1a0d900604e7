// Which of an op's kernels serves a call.
#pragma once

#include "runtime/checked_call.hpp"

namespace opdock {

struct Kernel {
  const KernelSchema* schema = nullptr;
  const OpdockKernel* code = nullptr;
};

/// `schema`'s code for the call's dtypes, if the plugin has it.
std::optional<Kernel> find_kernel(const CheckedCall& call, const KernelSchema& schema);

/// For the call's device and dtypes.
std::optional<Kernel> find_forward_kernel(const CheckedCall& call);
std::optional<Kernel> find_backward_kernel(const CheckedCall& call, size_t input);

/// A reduction that maps nothing first, on a device that runs the runtime's own loop.
bool is_plain_reduction(const CheckedCall& call);

[[noreturn]] void refuse_without_kernel(const CheckedCall& call);

}  // namespace opdock
