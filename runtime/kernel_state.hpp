#pragma once

#include "runtime/signature.hpp"

namespace opdock {

/// The loan of a kernel's "state" to one call. An idle one for the same device, stream and
/// attribute values is taken if there is any; otherwise the plugin builds one.
class KernelState {
 public:
  KernelState(const OpdockKernel& kernel, const KernelSchema& schema, const Attrs::Bound& attrs,
              Device device, const OpdockCall& call);
  ~KernelState();
  KernelState(const KernelState&) = delete;
  KernelState& operator=(const KernelState&) = delete;

  void* get() const { return entry_.state; }

  struct Entry {
    Signature key;
    void* state = nullptr;
    void (*destroy)(void*) = nullptr;
    Device device;
    Stream stream = nullptr;
  };

 private:
  Entry entry_;
};

}  // namespace opdock
