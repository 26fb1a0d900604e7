// Calling ops. Every function is thread-safe, throws opdock::Error, and works inside jit and grad.
#pragma once

#include <opdock/attrs.hpp>

namespace opdock {

/// One input of the schema: a tensor, a list for a variadic input, or nothing for an absent one.
/// It owns nothing.
struct Arg : std::span<const Tensor> {
  Arg() = default;
  Arg(const Tensor& tensor) : span(&tensor, tensor ? 1 : 0) {}
  Arg(const Tensors& tensors) : span(tensors) {}
  Arg(std::span<const Tensor> tensors) : span(tensors) {}
};

/// The inputs in schema order. Optional ones at the end may be left out.
struct Args : std::span<const Arg> {
  Args() = default;
  Args(std::span<const Arg> args) : span(args) {}
  Args(const std::vector<Arg>& args) : span(args) {}
  Args(std::initializer_list<Arg> args) : span(args.begin(), args.size()) {}
};

/// How many tensors each output has, hidden ones included: 1, or the length of a variadic one.
/// Functions below take and give outputs as one flat list in that order.
std::vector<size_t> output_counts(const Op& op, Args inputs);

/// The one call path. `outputs` has an entry for every output, hidden ones included: a null one is
/// replaced by a new tensor, and any other is written to. It may have any strides, and may overlap
/// an input. A call that is refused changes nothing.
void run_into(const Op& op, Args inputs, const Attrs& attrs, std::span<Tensor> outputs);

/// For an op with one visible output.
Tensor call(const Op& op, Args inputs, const Attrs& attrs = {});
Tensor call(std::string_view name, Args inputs, std::initializer_list<NamedAttr> attrs = {});

/// Every output, hidden ones included.
Tensors call_all(const Op& op, Args inputs, const Attrs& attrs = {});

struct TensorType {
  DType dtype = DType::float32;
  Shape shape;  // -1 where the kernel decides
  Device device;

  bool operator==(const TensorType&) const = default;
};

/// A tensor with no memory, for `infer`, and for what `vjp` does not read.
Tensor placeholder(const TensorType& type);

/// Checks a call and describes every output, without running a kernel or touching a device.
std::vector<TensorType> infer(const Op& op, Args inputs, const Attrs& attrs = {});

/// An operator of the expression grammar on tensors and scalars, through the core ops. As in
/// Python, scalars alone give a scalar.
Tensor apply(Operator op, std::span<const Tensor> operands);

/// The same for an op with up to three inputs and one output, such as Abs.
Tensor apply(const Op& op, std::span<const Tensor> operands);

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a);

}  // namespace opdock
