#include "runtime/autograd/vjp.hpp"

#include <algorithm>

#include "runtime/builtins.hpp"
#include "runtime/layout.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

void check_wanted(const OpSchema& op, Args inputs, const std::vector<bool>& wanted) {
  size_t next = 0;
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (const Tensor& tensor : inputs[input]) {
      const bool is_wanted = next < wanted.size() && wanted[next];
      ++next;
      if (!is_wanted ||
          (op.inputs[input].differentiable && is_floating(tensor.dtype()) && !tensor.is_scalar()))
        continue;
      fail(ErrorKind::type, "{}: {} has no gradient, since it is {}", op.name,
           op.inputs[input].name,
           tensor.is_scalar()            ? "a scalar"
           : is_floating(tensor.dtype()) ? "not differentiable"
                                         : name_of(tensor.dtype()));
    }
  }
  if (next != wanted.size()) {
    fail(ErrorKind::type, "{}: `wanted` has {} entries, expected {}", op.name, wanted.size(), next);
  }
}

}  // namespace

void check_cotangent(std::string_view name, const Tensor& cotangent, const TensorType& type) {
  if (cotangent.dtype() != type.dtype || cotangent.is_scalar()) {
    fail(ErrorKind::type, "{}: sens has dtype {}, expected {} (that of the output)", name,
         name_of(cotangent.dtype()), name_of(type.dtype));
  }
  if (!same_dims(cotangent.shape(), type.shape)) {
    fail(ErrorKind::value, "{}: sens has shape {}, expected {} (that of the output)", name,
         format_shape(cotangent.shape()), format_shape(type.shape));
  }
  if (cotangent.device() != type.device) {
    fail(ErrorKind::value, "{}: sens is on {}, expected {} (the device of the output)", name,
         to_string(cotangent.device()), to_string(type.device));
  }
}

Tensors dispatch_vjp(const Op& op, Args inputs, const Attrs& attrs, ScalarRule scalars,
                     std::span<const Tensor> outputs, std::span<const Tensor> cotangents,
                     const std::vector<bool>& wanted) {
  const size_t input_count = op.schema->inputs.size();
  const std::vector<size_t> counts = output_counts(op, inputs);
  std::vector<Arg> args(input_count + 2 * counts.size());
  std::copy(inputs.begin(), inputs.end(), args.begin());
  Tensors completed(cotangents.begin(), cotangents.end());
  size_t first = 0;
  for (size_t output = 0; output < counts.size(); first += counts[output++]) {
    const std::span<Tensor> own = std::span(completed).subspan(first, counts[output]);
    args[input_count + output] = outputs.subspan(first, counts[output]);
    if (!any_given(own)) continue;
    for (size_t item = 0; item < own.size(); ++item) {
      if (!own[item]) own[item] = zeros(type_of(outputs[first + item]));
    }
    args[input_count + counts.size() + output] = std::span<const Tensor>(own);
  }
  Tensors gradients(wanted.size());
  dispatch({Action::vjp, &op, args, &attrs, &wanted, scalars}, gradients);
  return gradients;
}

Tensor with_own_memory(Tensor gradient) {
  const bool is_own = !gradient.is_traced() && is_sole_owner(gradient) &&
                      !is_broadcast(gradient.shape(), gradient.strides());
  return is_own ? std::move(gradient) : copy_of(gradient);
}

Tensors vjp(const Op& op, Args inputs, const Attrs& attrs, std::span<const Tensor> outputs,
            std::span<const Tensor> cotangents, const std::vector<bool>& wanted) {
  const OpSchema& schema = *op.schema;
  const size_t count = output_count(op, inputs);
  if (inputs.size() > schema.inputs.size() || outputs.size() != count ||
      cotangents.size() != count ||
      std::any_of(outputs.begin(), outputs.end(), std::logical_not<>())) {
    fail(ErrorKind::type,
         "{}: a gradient needs the inputs, {} outputs and as many cotangents, of {}", schema.name,
         count, signature_of(schema));
  }
  check_wanted(schema, inputs, wanted);

  // Hidden outputs and those that are not differentiable take no cotangent from a caller.
  Tensors seeds(count);
  size_t next = 0;
  const std::vector<size_t> counts = output_counts(op, inputs);
  for (size_t output = 0; output < counts.size(); ++output) {
    for (size_t item = 0; item < counts[output]; ++item, ++next) {
      if (!cotangents[next] || !schema.outputs[output].differentiable) continue;
      check_cotangent(schema.name, cotangents[next], type_of(outputs[next]));
      seeds[next] = cotangents[next];
    }
  }
  Tensors gradients = dispatch_vjp(op, inputs, attrs, {}, outputs, seeds, wanted);
  for (Tensor& gradient : gradients) {
    if (gradient) gradient = with_own_memory(std::move(gradient));
  }
  return gradients;
}

}  // namespace opdock
