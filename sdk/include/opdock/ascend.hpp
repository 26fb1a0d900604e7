// Calls aclnn operators from an Ascend kernel, built-in ones and those of a user's own package:
//
//   opdock::ascend::run(ctx, "aclnnAmax", x, axes, /*keep_dims=*/true, y);
//
// The plugin links nothing of CANN, so it still loads on a machine without it.
#pragma once

#include "ascend/convert.hpp"
#include "kernel.hpp"

namespace opdock::ascend {

/// A kernel's Launcher. Several operators that run through one share their workspace.
class KernelLauncher final : public Launcher {
 public:
  explicit KernelLauncher(const Context& context) : Launcher(context.stream()), context_(context) {}

 private:
  void* symbol(const char* name) override {
    void* address = nullptr;
    detail::throw_if_failed(context_.host().vendor_symbol(&context_.call(), name, &address));
    return address;
  }

  void* allocate(std::int64_t bytes) override { return context_.workspace<char>(bytes); }
  void fail(OpdockStatus kind, const std::string& text) override { throw KernelError(kind, text); }

  const Context& context_;
};

/// Rids an argument of its element type, so that all dtypes share one copy of the code.
template <class Argument>
auto untyped(const Argument& argument) {
  if constexpr (std::is_base_of_v<detail::TensorView, Argument>) {
    return Tensor(argument);
  } else if constexpr (std::is_null_pointer_v<Argument>) {
    return Tensor();
  } else if constexpr (std::is_convertible_v<Argument, std::string_view>) {
    return std::string_view(argument);
  } else if constexpr (std::is_same_v<Argument, std::vector<std::int64_t>>) {
    return Span(argument.data(), static_cast<std::int64_t>(argument.size()));
  } else {
    return argument;
  }
}

template <class View>
std::vector<Tensor> untyped(const List<View>& list) {
  return std::vector<Tensor>(list.begin(), list.end());
}

/// Queues the operator `name`. `arguments` are those of its first phase, less the last two:
///
///   aclTensor*       In, Out, InOut or Tensor; an absent one, or nullptr, is a null pointer
///   aclTensorList*   List or std::vector<Tensor>
///   aclScalar*       Scalar(value)
///   aclIntArray*     Span<int64_t> or std::vector<int64_t>
///   aclFloatArray*   Span<double>
///   aclDataType      data_type_of<T>()
///   char*            std::string_view
///   a number, bool   one of the same kind; double and float are different kinds
///
/// Nothing can check them against the operator's declaration, so their order and kinds must match.
template <class... Arguments>
void run(const Context& context, const char* name, const Arguments&... arguments) {
  KernelLauncher(context).run(name, untyped(arguments)...);
}

/// As `run`, for an operator whose results each depend on one element of each input. It merges
/// axes and loops over slices where the tensors exceed aclnn's limits on rank.
template <class... Arguments>
void elementwise(const Context& context, const char* name, const Arguments&... arguments) {
  KernelLauncher(context).elementwise(name, untyped(arguments)...);
}

/// An uninitialised tensor that lasts until the kernel has returned and its work is done.
template <class T>
Tensor temporary(const Context& context, const Sizes& shape) {
  return KernelLauncher(context).temporary(data_type_of<T>(), {shape.data(), shape.rank()});
}

/// A row-major tensor as one axis, for an operator that limits the rank.
inline Tensor flat(const Tensor& tensor) {
  const std::int64_t size = tensor.size();
  return {tensor.data, tensor.dtype, {&size, 1}};
}

/// The value of a tensor of one element, such as a count that sizes an output. It waits for the
/// kernel's queued work.
template <class T>
T item(const Context& context, const Tensor& tensor) {
  if (!tensor.present || tensor.size() != 1 || tensor.dtype != data_type_of<T>()) {
    throw KernelError(OPDOCK_VALUE_ERROR, "ascend::item<T> expects a tensor of one element, a T");
  }
  T value{};
  KernelLauncher(context).download(&value, tensor.data, sizeof(T));
  return value;
}

/// Sets `y` to `formula(inputs...)`, which works on Values and gives one of y's shape. Halves
/// compute in float32 and narrow integers in int32; the result is converted once, as by Cast.
template <class Formula, class... Inputs>
void compose(const Context& context, const Tensor& y, Formula formula, const Inputs&... inputs) {
  KernelLauncher launcher(context);
  store(y, formula(widened(launcher, inputs)...));
}

}  // namespace opdock::ascend
