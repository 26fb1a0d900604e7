#pragma once

#include "hosts/onnxruntime/node.hpp"

namespace opdock::ort {

/// Sets the dtypes and shapes of a node's outputs, as far as they are certain. A named size that
/// passes through keeps its name.
void infer_node(const Op& op, const InferContext* context);

}  // namespace opdock::ort
