#include "runtime/checked_call.hpp"

#include <algorithm>

#include "runtime/formula.hpp"
#include "runtime/graph/recorder.hpp"
#include "runtime/infer_function.hpp"
#include "runtime/layout.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"

namespace opdock {
namespace {

std::vector<Arg> schema_inputs(const Invocation& invocation) {
  const OpSchema& schema = *invocation.op->schema;
  Args given = invocation.args;
  if (invocation.action == Action::vjp) given = given.first(schema.inputs.size());
  if (given.size() > schema.inputs.size()) {
    fail(ErrorKind::type, "{}: got {} inputs, expected {}", schema.name, given.size(),
         signature_of(schema));
  }
  std::vector<Arg> inputs(given.begin(), given.end());
  inputs.resize(schema.inputs.size());
  return inputs;
}

void check_usable(const OpSchema& op, const ArgSchema& input, const Tensor& tensor) {
  if (!tensor) fail(ErrorKind::type, "{}: {} holds a null tensor", op.name, input.name);
  if (is_dynamic(tensor.shape())) {
    throw UndecidedSize(ErrorKind::value,
                        fmt::format("{}: a size of {} is decided by the kernel that makes it, and "
                                    "jit needs every size in advance; return it from the jitted "
                                    "function, and use it outside",
                                    op.name, input.name));
  }
}

std::optional<Device> common_device(const OpSchema& op, Args inputs) {
  std::optional<Device> device;
  size_t first = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (const Tensor& tensor : inputs[input]) {
      if (tensor.is_scalar()) continue;
      if (!device) {
        device = tensor.device();
        first = input;
      } else if (tensor.device() != *device) {
        fail(ErrorKind::value, "{}: {} is on {}, expected {} (the device of {})", op.name,
             op.inputs[input].name, to_string(tensor.device()), to_string(*device),
             op.inputs[first].name);
      }
    }
  }
  return device;
}

/// Runs the formula on stand-ins for the inputs, and returns stand-ins for the outputs.
Tensors trace_formula(const CheckedCall& call) {
  Recorder recorder;
  const TraceSwitch tracing(&recorder);
  return evaluate_formula(call);
}

}  // namespace

Shape CheckedCall::aligned_shape(size_t input, const Tensor& tensor) const {
  Shape shape = to_shape(tensor.shape());
  if (input < shapes.along.size() && shapes.along[input] >= 0 && !tensor.is_scalar()) {
    shape.resize(shapes.domain.size() - shapes.along[input], 1);
  }
  return shape;
}

CheckedCall check_call(const Invocation& invocation) {
  CheckedCall call{.op = invocation.op,
                   .inputs = schema_inputs(invocation),
                   .attrs = resolve_attrs(*invocation.op, *invocation.attrs),
                   .stays_scalar = invocation.scalars.stay_scalar};
  const OpSchema& schema = call.schema();
  PerArgument<InputType> types(call.inputs.size());
  PerArgument<Shape> shapes(call.inputs.size());
  for (size_t input = 0; input < call.inputs.size(); ++input) {
    for (const Tensor& tensor : call.inputs[input]) {
      check_usable(schema, schema.inputs[input], tensor);
      types[input].push_back({tensor.dtype(), tensor.is_scalar()});
      shapes[input].push_back(to_shape(tensor.shape()));
    }
  }
  const std::vector<AttrValue>& attrs = call.attrs.bound()->values;
  call.types = infer_types(schema, types, attrs, invocation.scalars.dtype);
  call.device = common_device(schema, call.inputs).value_or(invocation.scalars.device());
  call.shapes = infer_shapes<int64_t>(schema, types, shapes, attrs);
  if (call.op->infer) run_infer_function(call);
  return call;
}

void settle_output_shapes(CheckedCall& call) {
  Tensors traced;
  size_t next = 0;
  for (auto& output : call.shapes.outputs) {
    for (std::optional<Shape>& shape : output) {
      if (!shape && traced.empty()) traced = trace_formula(call);
      if (!shape) shape = to_shape(traced[next].shape());
      ++next;
    }
  }
}

std::vector<TensorType> output_types(CheckedCall& call) {
  settle_output_shapes(call);
  std::vector<TensorType> types;
  for (size_t output = 0; output < call.shapes.outputs.size(); ++output) {
    for (const std::optional<Shape>& shape : call.shapes.outputs[output]) {
      types.push_back({call.output_dtype(output), shape.value_or(Shape{}), call.device});
    }
  }
  return types;
}

size_t list_behind(const OpSchema& op, const ArgSchema& output) {
  const auto is_named = [&](const ArgSchema& arg) { return arg.name == output.like; };
  const auto input = std::find_if(op.inputs.begin(), op.inputs.end(), is_named);
  if (input != op.inputs.end()) return input - op.inputs.begin();
  return list_behind(op, *std::find_if(op.outputs.begin(), op.outputs.end(), is_named));
}

void check_output_count(const CheckedCall& call, size_t count) {
  const size_t expected = output_count(*call.op, call.inputs);
  if (count != expected) {
    fail(ErrorKind::type, "{}: got {} outputs, expected {}", call.schema().name, count, expected);
  }
}

}  // namespace opdock
