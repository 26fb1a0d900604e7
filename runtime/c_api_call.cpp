// The C API for calls and gradients.
#include <opdock/autograd.hpp>

#include <algorithm>
#include <functional>
#include <numeric>

#include "runtime/c_api_handles.hpp"
#include "runtime/flat_inputs.hpp"
#include "runtime/inline_array.hpp"

using namespace opdock;
using namespace opdock::c_api;

namespace {

const Attrs defaults;

/// A program from later headers may pass a longer struct, as long as it asks for nothing new.
[[gnu::cold]] void refuse_later_fields(const OpdockInvocation& invocation) {
  constexpr uint64_t longest = 4096;
  const auto* bytes = reinterpret_cast<const char*>(&invocation);
  if (invocation.struct_size <= longest &&
      std::all_of(bytes + sizeof invocation, bytes + invocation.struct_size,
                  std::logical_not<>())) {
    return;
  }
  fail(ErrorKind::value,
       "an OpdockInvocation has struct_size {} and sets a field of a later version; this opdock "
       "({}) knows its first {} bytes",
       invocation.struct_size, OPDOCK_VERSION, sizeof invocation);
}

const OpdockInvocation& checked(const OpdockInvocation* invocation) {
  if (!OPDOCK_HAS_FIELD(OpdockInvocation, required(invocation, "invocation"), list_sizes)) {
    fail(ErrorKind::value, "an OpdockInvocation has struct_size {}, expected {}",
         invocation->struct_size, sizeof(OpdockInvocation));
  }
  if (invocation->struct_size > sizeof *invocation) refuse_later_fields(*invocation);
  return *invocation;
}

const Attrs& attrs_of(const OpdockAttrsObject* attrs) {
  if (!attrs) return defaults;
  if (!attrs->bound) [[unlikely]] {
    [[maybe_unused]] const Attrs says_what_is_missing(*attrs->op, attrs->given);
  }
  return attrs->bound.value();
}

/// An OpdockInvocation in the terms of the C++ API.
class Arguments {
 public:
  explicit Arguments(const OpdockInvocation* invocation)
      : op(op_of(checked(invocation).op)),
        attrs(attrs_of(invocation->attrs)),
        flat(tensors_of(invocation->inputs, invocation->input_count, "inputs")),
        size_(op.schema->inputs.size()),
        counts_(size_),
        args_(size_) {
    count_flat_inputs(*op.schema, flat.size(), invocation->list_sizes, {counts_.data(), size_});
    const Tensor* next = flat.data();
    for (size_t index = 0; index < size_; next += counts_[index++]) {
      const bool is_absent = counts_[index] == 1 && !*next && !op.schema->inputs[index].variadic;
      std::construct_at(&args_[index], std::span(next, is_absent ? 0 : counts_[index]));
    }
  }

  Args inputs() { return std::span<const Arg>(args_.data(), size_); }

  /// Per entry of `flat`, whether it has a gradient.
  std::vector<bool> differentiable() {
    std::vector<bool> result;
    for (size_t index = 0; index < size_; ++index) {
      for (const Tensor& tensor : flat.subspan(result.size(), counts_[index])) {
        result.push_back(op.schema->inputs[index].differentiable && tensor &&
                         is_floating(tensor.dtype()));
      }
    }
    return result;
  }

  const Op& op;
  const Attrs& attrs;
  const std::span<const Tensor> flat;

 private:
  size_t size_;
  InlineArray<size_t, 8> counts_;
  InlineArray<Arg, 8> args_;
};

void hand_over(Tensors tensors, std::span<OpdockTensorHandle> handles) {
  for (size_t index = 0; index < handles.size(); ++index) {
    handles[index] = to_handle(std::move(tensors[index]));
  }
}

}  // namespace

OpdockStatus opdock_output_count(const OpdockInvocation* invocation, int64_t* count) {
  return to_status([&] {
    Arguments arguments(invocation);
    const std::vector<size_t> counts = output_counts(arguments.op, arguments.inputs());
    *required(count, "count") = int64_t(std::reduce(counts.begin(), counts.end()));
  });
}

OpdockStatus opdock_infer(const OpdockInvocation* invocation, OpdockTensorHandle* outputs,
                          int64_t output_count) {
  return to_status([&] {
    Arguments arguments(invocation);
    Tensors results;
    for (const TensorType& type : infer(arguments.op, arguments.inputs(), arguments.attrs)) {
      results.push_back(placeholder(type));
    }
    if (std::ssize(results) != output_count) {
      fail(ErrorKind::type, "{}: got {} outputs, expected {}", arguments.op.schema->name,
           output_count, results.size());
    }
    hand_over(std::move(results), array_of(outputs, output_count, "outputs"));
  });
}

OpdockStatus opdock_call(const OpdockInvocation* invocation, OpdockTensorHandle* outputs,
                         int64_t output_count) {
  return to_status([&] {
    Arguments arguments(invocation);
    run_into(arguments.op, arguments.inputs(), arguments.attrs,
             array_of(reinterpret_cast<Tensor*>(outputs), output_count, "outputs"));
  });
}

OpdockStatus opdock_vjp(const OpdockInvocation* invocation, const OpdockTensorHandle* outputs,
                        const OpdockTensorHandle* cotangents, int64_t output_count,
                        const uint8_t* wanted, OpdockTensorHandle* gradients) {
  return to_status([&] {
    Arguments arguments(invocation);
    const std::span results = array_of(gradients, invocation->input_count, "gradients");
    const std::vector<bool> differentiable = arguments.differentiable();

    // The C++ API has no entry for an absent input.
    std::vector<bool> wanted_present;
    for (size_t index = 0; index < results.size(); ++index) {
      if (!arguments.flat[index]) continue;
      wanted_present.push_back(wanted ? wanted[index] != 0 : differentiable[index]);
    }
    Tensors present = vjp(arguments.op, arguments.inputs(), arguments.attrs,
                          tensors_of(outputs, output_count, "outputs"),
                          tensors_of(cotangents, output_count, "cotangents"), wanted_present);
    auto next = present.begin();
    for (size_t index = 0; index < results.size(); ++index) {
      results[index] = arguments.flat[index] ? to_handle(std::move(*next++)) : nullptr;
    }
  });
}

OpdockStatus opdock_grad(OpdockFunction function, void* context, const OpdockTensorHandle* inputs,
                         int64_t input_count, const OpdockTensorHandle* sens, int64_t output_count,
                         OpdockTensorHandle* gradients) {
  return to_status([&] {
    required(function, "function");
    const std::span results = array_of(gradients, input_count, "gradients");
    const std::span points = tensors_of(inputs, input_count, "inputs");
    if (!std::ranges::all_of(points, &Tensor::operator bool)) {
      fail(ErrorKind::value, "an entry of `inputs` is null");
    }
    if (output_count < 1) {
      fail(ErrorKind::value, "`output_count` is {}, expected 1 or more", output_count);
    }
    const auto forward = [&](std::span<const Tensor> traced) {
      Tensors outputs(output_count);
      const OpdockStatus status =
          function(context, reinterpret_cast<const OpdockTensorHandle*>(traced.data()),
                   reinterpret_cast<OpdockTensorHandle*>(outputs.data()));
      if (status != OPDOCK_OK) throw_plugin_error(status, "");
      if (!std::ranges::all_of(outputs, &Tensor::operator bool)) {
        fail(ErrorKind::value, "the function left one of its {} outputs null", output_count);
      }
      return outputs;
    };
    hand_over(grad(forward, points, tensors_of(sens, sens ? output_count : 0, "sens")), results);
  });
}
