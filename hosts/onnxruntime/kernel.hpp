#pragma once

#include "hosts/onnxruntime/node.hpp"

namespace opdock::ort {

/// Runs one node of a session. Thread-safe.
class NodeKernel {
 public:
  NodeKernel(const Op& op, DeviceKind device_kind, const KernelInfo* info);
  void compute(KernelContext* context) const;

 private:
  Tensor borrow(const Value* value, bool read_only) const;

  /// Null where the node leaves the output out.
  Tensor output(KernelContext* context, size_t index, Dims shape, DType dtype) const;

  const Op& op_;
  const DeviceKind device_kind_;
  const Attrs attrs_;
};

}  // namespace opdock::ort
