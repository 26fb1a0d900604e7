#include "hosts/onnxruntime/kernel.hpp"

#include <algorithm>

#include "runtime/checked_call.hpp"
#include "runtime/layout.hpp"
#include "schema/fail.hpp"

namespace opdock::ort {
namespace {

/// Empty where a kernel decides a size.
std::vector<TensorType> static_types(const Op& op, Args inputs, const Attrs& attrs) {
  try {
    std::vector<TensorType> types = infer(op, inputs, attrs);
    if (std::ranges::none_of(types, [](auto& type) { return is_dynamic(type.shape); }))
      return types;
    return {};
  } catch (const UndecidedSize&) {
    return {};
  }
}

}  // namespace

NodeKernel::NodeKernel(const Op& op, DeviceKind device_kind, const KernelInfo* info)
    : op_(op), device_kind_(device_kind), attrs_(read_attrs(op, info)) {}

Tensor NodeKernel::borrow(const Value* value, bool read_only) const {
  if (!value) return {};
  TypeAndShape* info = nullptr;
  check(GetTensorTypeAndShape(value, &info));
  const TensorType type = type_of(*op_.schema, OwnedTypeAndShape(info).get());
  int index = 0;
  if (device_kind_ != DeviceKind::cpu) {
    const MemoryInfo* memory = nullptr;
    check(GetTensorMemoryInfo(value, &memory));
    check(MemoryInfoGetId(memory, &index));
  }
  void* data = nullptr;
  check(GetTensorMutableData(value, &data));
  return Tensor::borrow(data, type.shape, {}, type.dtype, {device_kind_, int16_t(index)}, {},
                        read_only);
}

Tensor NodeKernel::output(KernelContext* context, size_t index, Dims shape, DType dtype) const {
  Value* value = nullptr;
  check(KernelContext_GetOutput(context, index, shape.data(), shape.size(), &value));
  Tensor tensor = borrow(value, false);
  if (tensor && tensor.dtype() != dtype) {
    fail(ErrorKind::type,
         "{}: output {} is {}, but the model has {} there; give the inputs one dtype, or shapes",
         op_.schema->name, index, name_of(dtype), name_of(tensor.dtype()));
  }
  return tensor;
}

void NodeKernel::compute(KernelContext* context) const {
  size_t input_count = 0, output_count = 0;
  check(KernelContext_GetInputCount(context, &input_count));
  check(KernelContext_GetOutputCount(context, &output_count));
  Tensors inputs;
  std::optional<StreamGuard> stream;
  for (size_t index = 0; index < input_count; ++index) {
    const Value* value = nullptr;
    check(KernelContext_GetInput(context, index, &value));
    const Tensor& input = inputs.emplace_back(borrow(value, true));
    if (!input || stream || device_kind_ == DeviceKind::cpu) continue;
    Stream handle = nullptr;
    check(KernelContext_GetGPUComputeStream(context, &handle));
    stream.emplace(input.device(), handle);
  }

  const std::vector<Arg> args = group_inputs(*op_.schema, inputs);
  const std::vector<size_t> places = visible_outputs(op_, args);
  if (output_count > places.size()) {
    fail(ErrorKind::type, "{}: the node has {} outputs, expected {}", op_.schema->name,
         output_count, places.size());
  }
  const std::vector<TensorType> types = static_types(op_, args, attrs_);
  if (types.empty()) {
    const Tensors results = call_all(op_, args, attrs_);
    for (size_t index = 0; index < output_count; ++index) {
      const Tensor& result = results[places[index]];
      const Tensor target = output(context, index, result.shape(), result.dtype());
      if (target) target.copy_from(result);
    }
    return;
  }
  Tensors outputs(types.size());
  for (size_t index = 0; index < output_count; ++index) {
    const TensorType& type = types[places[index]];
    outputs[places[index]] = output(context, index, type.shape, type.dtype);
  }
  run_into(op_, args, attrs_, outputs);
}

}  // namespace opdock::ort
