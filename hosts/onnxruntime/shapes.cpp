#include "hosts/onnxruntime/shapes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace opdock::ort {
namespace {

/// A name that says nothing, since no other size has it.
std::string unique_name() {
  static std::atomic<uint64_t> count = 0;
  return fmt::format("opdock_size_{}", ++count);
}

/// Finds how output sizes follow from named input sizes, by trying the op's rules on numbers.
class Probes {
 public:
  Probes(const Op& op, const InferContext* context) : op_(op), attrs_(read_attrs(op, context)) {
    size_t count = 0;
    check(ShapeInferContext_GetInputCount(context, &count));
    for (size_t index = 0; index < count; ++index) {
      TypeAndShape* info = nullptr;
      const bool is_given = succeeded(ShapeInferContext_GetInputTypeShape(context, index, &info));
      inputs_.push_back(is_given ? read(info) : std::nullopt);
    }
  }

  void set_outputs(const InferContext* context) const {
    // A compiled rule may treat some size apart, and an unknown rank arrives as rank 0.
    if ((op_.infer && !names_.empty()) || std::ranges::any_of(inputs_, [](const auto& input) {
          return input && input->shape.empty();
        })) {
      return;
    }
    const std::vector<TensorType> first = probe(first_unit), second = probe(second_unit);
    for (size_t output = 0; output < first.size(); ++output) {
      Shape sizes = first[output].shape;
      std::vector<std::string> names;
      for (size_t axis = 0; axis < sizes.size(); ++axis) {
        names.push_back(name_for(sizes[axis], second[output].shape.at(axis)));
        if (!names.back().empty()) sizes[axis] = -1;
      }
      std::vector<const char*> pointers(names.size());
      std::ranges::transform(names, pointers.begin(), &std::string::c_str);
      TypeAndShape* info = nullptr;
      check(CreateTensorTypeAndShapeInfo(&info));
      const OwnedTypeAndShape owned(info);
      check(SetTensorElementType(info, code_of(first[output].dtype)));
      check(SetDimensions(info, sizes.data(), sizes.size()));
      check(SetSymbolicDimensions(info, pointers.data(), pointers.size()));
      check(ShapeInferContext_SetOutputTypeShape(context, output, info));
    }
  }

 private:
  // Far apart, and with the factors that shape rules divide by.
  static constexpr int64_t first_unit = 24, second_unit = 1920;

  /// The size that is named by `names_[i]` becomes -1 - i.
  std::optional<TensorType> read(const TypeAndShape* info) {
    int code = any_dtype;
    check(GetTensorElementType(info, &code));
    if (code == any_dtype) return std::nullopt;
    TensorType type = type_of(*op_.schema, info);
    std::vector<const char*> names(type.shape.size());
    check(GetSymbolicDimensions(info, names.data(), names.size()));
    for (size_t axis = 0; axis < names.size(); ++axis) {
      if (type.shape[axis] >= 0) continue;
      const std::string name = *names[axis] ? names[axis] : unique_name();
      const int64_t known = std::ranges::find(names_, name) - names_.begin();
      if (size_t(known) == names_.size()) names_.push_back(name);
      type.shape[axis] = -1 - known;
    }
    return type;
  }

  /// The ratios differ between the probes, so twice one size is not taken for another.
  static int64_t trial_size(size_t name, int64_t unit) { return unit + first_unit * int64_t(name); }

  std::vector<TensorType> probe(int64_t unit) const {
    Tensors inputs;
    for (std::optional<TensorType> type : inputs_) {
      Tensor& input = inputs.emplace_back();
      if (!type) continue;
      for (int64_t& size : type->shape) size = size < 0 ? trial_size(-1 - size, unit) : size;
      input = placeholder(*type);
    }
    const std::vector<Arg> args = group_inputs(*op_.schema, inputs);
    const std::vector<TensorType> types = infer(op_, args, attrs_);
    std::vector<TensorType> visible;
    for (const size_t place : visible_outputs(op_, args)) visible.push_back(types[place]);
    return visible;
  }

  /// Empty for a size that is a known number.
  std::string name_for(int64_t first, int64_t second) const {
    if (first == second && first >= 0) return {};
    for (size_t name = 0; name < names_.size(); ++name) {
      if (first == trial_size(name, first_unit) && second == trial_size(name, second_unit)) {
        return names_[name];
      }
    }
    return unique_name();
  }

  const Op& op_;
  const Attrs attrs_;
  std::vector<std::string> names_;
  std::vector<std::optional<TensorType>> inputs_;
};

}  // namespace

void infer_node(const Op& op, const InferContext* context) {
  Probes(op, context).set_outputs(context);
}

}  // namespace opdock::ort
