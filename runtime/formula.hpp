// Evaluates an op's formulas by calling other ops, so they run under whatever is tracing.
#pragma once

#include <map>

#include "runtime/checked_call.hpp"

namespace opdock {

class Tape;

class FormulaScope final : private Scope<int64_t> {
 public:
  /// Knows the inputs, converted to the op's dtypes, the attributes and the shape symbols.
  explicit FormulaScope(const CheckedCall& call);

  /// Gives `name` to a tensor or a list, in place of what it meant before.
  void define(const std::string& name, Arg tensors, bool is_list = false);

  /// Makes a variadic input's name stand for one of its tensors.
  void focus(size_t input, size_t item);

  /// The tensor, or those of a list. They may be scalars.
  Tensors evaluate(const Expression& formula);

 private:
  using Item = Value<int64_t>;

  struct Entry {
    Tensor tensor;
    Tensor unaligned;  // of an input that lies along an axis: as it was given
  };

  Item lookup(const std::string& name) override;
  Shape shape_of(TensorId tensor) override;
  DType dtype_of(TensorId tensor) override;
  Item apply(Operator op, std::span<const Item> operands) override;
  Item call(const Expr& call, std::span<const Item> arguments) override;
  bool divides_exactly() const override { return false; }

  Item hold(Tensor tensor, Tensor unaligned = {});
  Item input_item(size_t input, const Tensor& tensor);
  Tensor to_tensor(const Item& item, bool aligned = true) const;
  Tensors to_tensors(const Item& item, bool aligned = true) const;
  Tensor as_strong(const Tensor& tensor) const;
  Tensor spread(const Tensor& reduced, const Tensor& like) const;
  Expr shielded(Expr formula, const Tape& tape);
  Item call_op(const Op& op, const Expr& call, std::span<const Item> arguments);

  const CheckedCall& call_;
  ScalarRule scalars_;
  std::vector<Entry> entries_;
  std::map<std::string, Item> names_;
};

/// Every output, flat and of its declared type. A hidden one with no formula is a placeholder.
Tensors evaluate_formula(const CheckedCall& call);

}  // namespace opdock
