#include "runtime/invocation.hpp"

#include <algorithm>

#include "runtime/layout.hpp"
#include "runtime/tensor_memory.hpp"
#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {

std::string_view name_of(const Invocation& invocation) {
  return invocation.op ? std::string_view(invocation.op->schema->name) : "copy";
}

void write(const Tensor& target, const Tensor& source) {
  dispatch({.action = Action::write, .args = {target, source}}, {});
}

Tensor copy_of(const Tensor& tensor) {
  Tensor copy;
  dispatch({.action = Action::copy, .args = {tensor}}, {&copy, 1});
  return copy;
}

void check_given_output(std::string_view name, const Tensor& given, const TensorType& type) {
  if (given.is_scalar() || is_placeholder(given)) {
    fail(ErrorKind::type, "{}: the given output has no memory to write to", name);
  }
  if (given.dtype() != type.dtype) {
    fail(ErrorKind::type, "{}: the given output has dtype {}, expected {}", name,
         name_of(given.dtype()), name_of(type.dtype));
  }
  if (!same_dims(given.shape(), type.shape)) {
    fail(ErrorKind::value, "{}: the given output has shape {}, expected {}", name,
         format_shape(given.shape()), format_shape(type.shape));
  }
  if (given.device() != type.device) {
    fail(ErrorKind::value, "{}: the given output is on {}, expected {}", name,
         to_string(given.device()), to_string(type.device));
  }
  if (may_overlap_itself(given.shape(), given.strides())) {
    fail(ErrorKind::value, "{}: the given output overlaps itself, as a broadcast view does", name);
  }
}

void compute_then_write(std::string_view name, std::span<Tensor> outputs,
                        const std::function<void(std::span<Tensor>)>& compute) {
  Tensors results(outputs.size());
  compute(results);
  const auto needs_write = [&](size_t index) {
    return outputs[index] && results[index] && !is_placeholder(results[index]);
  };
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!needs_write(index)) continue;
    Tensor& result = results[index];
    if (!result.is_scalar()) check_given_output(name, outputs[index], type_of(result));
    if (outputs[index].is_read_only())
      fail(ErrorKind::value, "{}: the given output is read-only", name);
    // A view of an input would change with the first write that reaches that input.
    if (!result.is_traced() && !result.is_scalar() && !is_sole_owner(result))
      result = copy_of(result);
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (needs_write(index)) write(outputs[index], results[index]);
    if (!outputs[index]) outputs[index] = std::move(results[index]);
  }
}

Tensors flatten(Args args) {
  Tensors flat;
  for (const Arg& arg : args) flat.insert(flat.end(), arg.begin(), arg.end());
  return flat;
}

std::vector<Arg> regroup(std::span<const Tensor> flat, Args like) {
  std::vector<Arg> args;
  args.reserve(like.size());
  for (const Arg& arg : like) {
    args.emplace_back(flat.first(arg.size()));
    flat = flat.subspan(arg.size());
  }
  return args;
}

}  // namespace opdock
