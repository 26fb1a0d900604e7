// What the shape rules and conditions of one call can see, and how their failures read.
#pragma once

#include "schema/evaluate.hpp"
#include "schema/infer.hpp"
#include "schema/names.hpp"
#include "schema/text.hpp"

namespace opdock::inference {

template <class Dim>
std::string shape_text(const std::vector<Dim>& shape) {
  std::string text = "[";
  for (const Dim& size : shape) text += (text.size() > 1 ? "," : "") + dim_text(size);
  return text + ']';
}

/// One tensor among the inputs.
struct Place {
  size_t input = 0;
  size_t item = 0;

  bool operator==(const Place&) const = default;
};

template <class Dim>
class ShapeScope final : public Scope<Dim> {
 public:
  using Dims = std::vector<Dim>;

  ShapeScope(const OpSchema& op, const PerArgument<InputType>& types,
             const PerArgument<Dims>& shapes, std::span<const AttrValue> attrs,
             const std::vector<Symbol<Dim>>& symbols)
      : op_(op), types_(types), shapes_(shapes), attrs_(attrs), symbols_(symbols) {}

  /// Optional inputs at the end may have no entry.
  std::span<const Dims> shapes_of(size_t input) const {
    return input < shapes_.size() ? std::span(shapes_[input]) : std::span<const Dims>();
  }
  const Dims& shape_at(Place place) const { return shapes_[place.input][place.item]; }
  const InputType& type_at(Place place) const { return types_[place.input][place.item]; }
  std::string label_at(Place place) const { return label_of(op_.inputs[place.input], place.item); }

  template <class Visit>
  void for_each_input(const Visit& visit) const {
    for (size_t input = 0; input < shapes_.size(); ++input) {
      for (size_t item = 0; item < shapes_[input].size(); ++item) {
        visit(op_.inputs[input], Place{input, item});
      }
    }
  }

  [[noreturn]] void refuse_shape(Place place, const std::string& expected) const {
    fail(ErrorKind::value, "{}: {} has shape {}, expected {}", op_.name, label_at(place),
         shape_text(shape_at(place)), expected);
  }

  /// `problem`, then the values that `expression` reads.
  [[noreturn]] void refuse(const Expression& expression, const std::string& problem) const {
    std::string facts;
    for (const std::string& name : names_in(expression.root)) {
      facts += (facts.empty() ? " (" : ", ") + describe(name);
    }
    fail(ErrorKind::value, "{}: {}{}{}", op_.name, problem, facts, facts.empty() ? "" : ")");
  }

  Value<Dim> value_of(const Expression& expression, bool is_size = false) {
    is_size_ = is_size;
    try {
      return evaluate(expression.root, *this);
    } catch (const Error& error) {
      refuse(expression, fmt::format("in '{}', {}", excerpt(expression.text), error.what()));
    }
  }

  /// The ints of a list, or a single one.
  Dims integers_of(const Expression& expression, bool is_size = false) {
    const Value<Dim> value = value_of(expression, is_size);
    const auto* list = std::get_if<arithmetic::List<Dim>>(&value.held);
    Dims integers;
    for (const Value<Dim>& item : list ? std::span(*list) : std::span(&value, 1)) {
      const auto* integer = std::get_if<Dim>(&item.held);
      if (!integer) {
        refuse(expression, fmt::format("'{}' gives {}, expected an int", excerpt(expression.text),
                                       arithmetic::kind_of(item)));
      }
      integers.push_back(*integer);
    }
    return integers;
  }

  Dim integer_of(const Expression& expression, bool is_size = false) {
    const Dims integers = integers_of(expression, is_size);
    if (integers.size() != 1) {
      refuse(expression, fmt::format("'{}' gives {}, expected one int", excerpt(expression.text),
                                     shape_text(integers)));
    }
    return integers[0];
  }

  Value<Dim> lookup(const std::string& name) override {
    if (const int symbol = index_of(symbols_, name); symbol >= 0) {
      const Dims& sizes = symbols_[symbol].sizes;
      return symbols_[symbol].is_pack ? evaluation::list_of<Dim>(sizes) : Value<Dim>{sizes[0]};
    }
    if (const int attr = index_of(op_.attrs, name); attr >= 0) return to_value<Dim>(attrs_[attr]);
    const int input = index_of(op_.inputs, name);
    if (input < 0 || shapes_of(input).empty()) return {};  // absent, or the symbol of one that is
    const int64_t first = input * ids_per_input;
    if (!op_.inputs[input].variadic) return {TensorId{first}};
    arithmetic::List<Dim> tensors(shapes_of(input).size());
    for (size_t item = 0; item < tensors.size(); ++item) {
      tensors[item].held = TensorId{first + int64_t(item)};
    }
    return {std::move(tensors)};
  }

  Dims shape_of(TensorId tensor) override { return shape_at(place_of(tensor)); }
  DType dtype_of(TensorId tensor) override { return type_at(place_of(tensor)).dtype; }
  Value<Dim> apply(Operator, std::span<const Value<Dim>>) override { refuse_values(); }
  Value<Dim> call(const Expr&, std::span<const Value<Dim>>) override { refuse_values(); }
  bool divides_exactly() const override { return is_size_; }

 private:
  static constexpr int64_t ids_per_input = int64_t{1} << 32;

  static Place place_of(TensorId tensor) {
    return {size_t(tensor.id / ids_per_input), size_t(tensor.id % ids_per_input)};
  }

  [[noreturn]] static void refuse_values() {
    fail(ErrorKind::value, "a shape rule cannot read a tensor's values");
  }

  std::string describe(const std::string& name) const {
    if (const int symbol = index_of(symbols_, name); symbol >= 0) {
      const Dims& sizes = symbols_[symbol].sizes;
      return name + " is " + (symbols_[symbol].is_pack ? shape_text(sizes) : dim_text(sizes[0]));
    }
    if (const int attr = index_of(op_.attrs, name); attr >= 0) {
      return name + " is " + excerpt(to_string(attrs_[attr]));
    }
    const int input = index_of(op_.inputs, name);
    if (input < 0) return name + " belongs to an absent input";
    const auto shapes = shapes_of(input);
    if (shapes.empty()) return name + " is absent";
    if (op_.inputs[input].variadic) return fmt::format("{} is a list of {}", name, shapes.size());
    return name + " has shape " + shape_text(shapes[0]);
  }

  const OpSchema& op_;
  const PerArgument<InputType>& types_;
  const PerArgument<Dims>& shapes_;
  std::span<const AttrValue> attrs_;
  const std::vector<Symbol<Dim>>& symbols_;
  bool is_size_ = false;
};

}  // namespace opdock::inference
