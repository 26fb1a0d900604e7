// How an ONNX node stands for a call: its attributes by name, its inputs and outputs in flat lists.
#pragma once

#include "hosts/onnxruntime/api.hpp"

namespace opdock::ort {

Attrs read_attrs(const Op& op, const KernelInfo* info);
Attrs read_attrs(const Op& op, const InferContext* context);

/// Throws, with the reason, for an op that no node can stand for.
void check_expressible(const OpSchema& op);

/// A node's inputs, null where one is absent, as the arguments of `op`.
std::vector<Arg> group_inputs(const OpSchema& op, std::span<const Tensor> inputs);

/// The place of each of the node's outputs among all those of the call.
std::vector<size_t> visible_outputs(const Op& op, Args inputs);

}  // namespace opdock::ort
