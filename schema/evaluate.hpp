// Defines the templates of value.hpp. Include it only to instantiate them for a new `Dim`.
#pragma once

#include "schema/arithmetic.hpp"

namespace opdock {
namespace evaluation {

using namespace arithmetic;

template <class Dim, class Item>
Value<Dim> list_of(const std::vector<Item>& items) {
  using Held = std::conditional_t<std::is_same_v<Item, double>, double, Dim>;
  List<Dim> list;
  list.reserve(items.size());
  for (const Item& item : items) list.emplace_back().held.template emplace<Held>(item);
  return {std::move(list)};
}

template <class Dim>
class Evaluator {
 public:
  explicit Evaluator(Scope<Dim>& scope) : scope_(scope) {}

  Value<Dim> value_of(const Expr& expr) {
    switch (expr.kind) {
      case Expr::Kind::literal:
        return std::visit([](const auto& held) { return to_value<Dim>(held); }, expr.literal);
      case Expr::Kind::name:
        if (const auto dtype = find_dtype(expr.name)) return {*dtype};
        return scope_.lookup(expr.name);
      case Expr::Kind::list: return {operands_of(expr)};
      case Expr::Kind::call: return call(expr, operands_of(expr));
      case Expr::Kind::operation: break;
    }
    Value<Dim> first = value_of(expr.operands[0]);
    if (expr.op == Operator::conditional) return choose(expr, std::move(first));
    if (expr.operands.size() == 1) return unary(expr.op, first);
    if (is_comparison(expr.op)) return comparisons(expr, std::move(first));
    return fold(expr, std::move(first));
  }

 private:
  static Operator operator_before(const Expr& expr, size_t operand) {
    return operand == 1 ? expr.op : expr.chained[operand - 2];
  }

  static bool is_logical(Operator op) {
    return op == Operator::logical_and || op == Operator::logical_or;
  }

  // Whether `and` or `or` needs no right operand.
  static bool decides(Operator op, const Value<Dim>& left) {
    return is_logical(op) && !is_tensor(left) && is_true(left) == (op == Operator::logical_or);
  }

  List<Dim> operands_of(const Expr& expr) {
    List<Dim> values;
    values.reserve(expr.operands.size());
    for (const Expr& operand : expr.operands) values.push_back(value_of(operand));
    return values;
  }

  Value<Dim> unary(Operator op, const Value<Dim>& operand) {
    if (is_tensor(operand)) return scope_.apply(op, std::span(&operand, 1));
    return op == Operator::negate ? negate(operand) : Value<Dim>{!is_true(operand)};
  }

  Value<Dim> combine(Operator op, Value<Dim> a, Value<Dim> b) {
    if (is_logical(op) && !is_tensor(a)) return b;
    if (!is_tensor(a) && !is_tensor(b))
      return binary(op, std::move(a), b, scope_.divides_exactly());
    if (std::holds_alternative<Absent>(a.held) || std::holds_alternative<Absent>(b.held)) {
      refuse_operands(op, a, b);
    }
    const std::array operands = {std::move(a), std::move(b)};
    return scope_.apply(op, operands);
  }

  Value<Dim> fold(const Expr& expr, Value<Dim> result) {
    for (size_t i = 1; i < expr.operands.size() && !decides(expr.op, result); ++i) {
      result = combine(operator_before(expr, i), std::move(result), value_of(expr.operands[i]));
    }
    return result;
  }

  Value<Dim> comparisons(const Expr& expr, Value<Dim> left) {
    Value<Dim> result{true};
    for (size_t i = 1; i < expr.operands.size() && !decides(Operator::logical_and, result); ++i) {
      Value<Dim> right = value_of(expr.operands[i]);
      result = combine(Operator::logical_and, std::move(result),
                       combine(operator_before(expr, i), std::move(left), right));
      left = std::move(right);
    }
    return result;
  }

  Value<Dim> choose(const Expr& expr, Value<Dim> condition) {
    if (!is_tensor(condition)) return value_of(expr.operands[is_true(condition) ? 1 : 2]);
    const std::array operands = {std::move(condition), value_of(expr.operands[1]),
                                 value_of(expr.operands[2])};
    return scope_.apply(Operator::conditional, operands);
  }

  template <class T>
  static const T& argument_as(const Expr& call, const Value<Dim>& argument, const char* expected) {
    if (const auto* held = std::get_if<T>(&argument.held)) return *held;
    fail(ErrorKind::type, "{}() takes {}, got {}", call.name, expected, kind_of(argument));
  }

  Value<Dim> call(const Expr& call, const List<Dim>& arguments) {
    const auto builtin = find_builtin(call.name);
    if (!builtin || makes_tensor(*builtin)) return scope_.call(call, arguments);
    const Value<Dim>& first = arguments[0];
    const auto tensor = [&] { return argument_as<TensorId>(call, first, "a tensor"); };
    switch (*builtin) {
      case Builtin::shape: return list_of<Dim>(scope_.shape_of(tensor()));
      case Builtin::rank: return {Dim(int64_t(scope_.shape_of(tensor()).size()))};
      case Builtin::size: return {product(scope_.shape_of(tensor()))};
      case Builtin::dtype: return {scope_.dtype_of(tensor())};
      case Builtin::length:
        return {Dim(int64_t(argument_as<List<Dim>>(call, first, "a list").size()))};
      case Builtin::present: return {!std::holds_alternative<Absent>(first.held)};
      case Builtin::accumulator: return {compute_dtype(argument_as<DType>(call, first, "a dtype"))};
      default: return slice(first, arguments[1], arguments[2]);
    }
  }

  static Dim product(const std::vector<Dim>& sizes) {
    Dim count(int64_t{1});
    for (const Dim& size : sizes) count = checked(Operator::multiply, count, size);
    return count;
  }

  Scope<Dim>& scope_;
};

}  // namespace evaluation

template <class Dim>
Value<Dim> evaluate(const Expr& expr, Scope<Dim>& scope) {
  return evaluation::Evaluator<Dim>(scope).value_of(expr);
}

template <class Dim>
Value<Dim> to_value(const AttrValue& attr) {
  return std::visit(
      []<class Held>(const Held& held) -> Value<Dim> {
        if constexpr (std::is_same_v<Held, int64_t>) {
          return {Dim(held)};
        } else if constexpr (std::is_same_v<Held, Shape> ||
                             std::is_same_v<Held, std::vector<double>>) {
          return evaluation::list_of<Dim>(held);
        } else {
          return {held};
        }
      },
      attr);
}

extern template Value<int64_t> evaluate(const Expr&, Scope<int64_t>&);
extern template Value<int64_t> to_value(const AttrValue&);

}  // namespace opdock
