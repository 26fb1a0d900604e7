// Python's operators on values that are not tensors.
#pragma once

#include <algorithm>
#include <type_traits>

#include "schema/fail.hpp"
#include "schema/limits.hpp"
#include "schema/syntax.hpp"
#include "schema/value.hpp"

namespace opdock::arithmetic {

/// + - or *; an overflow is a value error.
int64_t checked(Operator op, int64_t a, int64_t b);

template <class Dim>
Dim checked(Operator op, const Dim& a, const Dim& b) {
  if (op == Operator::add) return a + b;
  return op == Operator::subtract ? a - b : a * b;
}

/// + - * / // or %. A zero divisor gives IEEE's result, as it does for tensors.
double on_reals(Operator op, double a, double b);

template <class Dim>
using List = typename Value<Dim>::List;

template <class Dim>
std::string_view kind_of(const Value<Dim>& value) {
  return std::array{"an absent input", "a bool",  "an int",   "a float",
                    "a string",        "a dtype", "a tensor", "a list"}[value.held.index()];
}

template <class Dim>
bool is_tensor(const Value<Dim>& value) {
  return std::holds_alternative<TensorId>(value.held);
}

/// A bool counts as an integer.
template <class Dim>
std::optional<Dim> as_integer(const Value<Dim>& value) {
  if (const auto* integer = std::get_if<Dim>(&value.held)) return *integer;
  if (const auto* flag = std::get_if<bool>(&value.held)) return Dim(int64_t{*flag});
  return std::nullopt;
}

template <class Dim>
std::optional<double> as_real(const Value<Dim>& value) {
  if (const auto* real = std::get_if<double>(&value.held)) return *real;
  if (const auto integer = as_integer(value)) return to_real(*integer);
  return std::nullopt;
}

/// A dtype counts as its name.
template <class Dim>
std::optional<std::string_view> as_text(const Value<Dim>& value) {
  if (const auto* text = std::get_if<std::string>(&value.held)) return *text;
  if (const auto* dtype = std::get_if<DType>(&value.held)) return name_of(*dtype);
  return std::nullopt;
}

template <class Dim>
bool is_true(const Value<Dim>& value) {
  if (const auto* flag = std::get_if<bool>(&value.held)) return *flag;
  if (const auto* integer = std::get_if<Dim>(&value.held)) return *integer != Dim(int64_t{0});
  if (const auto* real = std::get_if<double>(&value.held)) return *real != 0;
  if (const auto* list = std::get_if<List<Dim>>(&value.held)) return !list->empty();
  if (const auto text = as_text(value)) return !text->empty();
  return is_tensor(value);
}

template <class Dim>
[[noreturn]] void refuse_operands(Operator op, const Value<Dim>& a, const Value<Dim>& b) {
  fail(ErrorKind::type, "'{}' does not apply to {} and {}", spelling_of(op), kind_of(a),
       kind_of(b));
}

template <class T>
bool holds(Operator comparison, const T& a, const T& b) {
  switch (comparison) {
    case Operator::equal: return a == b;
    case Operator::not_equal: return a != b;
    case Operator::less: return a < b;
    case Operator::less_equal: return a <= b;
    case Operator::greater: return a > b;
    default: return a >= b;
  }
}

template <class Dim>
bool compare(Operator op, const Value<Dim>& a, const Value<Dim>& b) {
  if (const auto x = as_integer(a), y = as_integer(b); x && y) return holds(op, *x, *y);
  if (const auto x = as_real(a), y = as_real(b); x && y) return holds(op, *x, *y);
  if (const auto x = as_text(a), y = as_text(b); x && y) return holds(op, *x, *y);
  if ((op != Operator::equal && op != Operator::not_equal) || is_tensor(a) || is_tensor(b)) {
    refuse_operands(op, a, b);
  }
  bool same = a.held.index() == b.held.index();
  if (const auto* list = std::get_if<List<Dim>>(&a.held); list && same) {
    const auto& other = std::get<List<Dim>>(b.held);
    same = std::equal(list->begin(), list->end(), other.begin(), other.end(),
                      [](const auto& x, const auto& y) { return compare(Operator::equal, x, y); });
  }
  return same == (op == Operator::equal);
}

template <class Dim>
Value<Dim> on_integers(Operator op, const Dim& a, const Dim& b, bool divides_exactly) {
  const Dim zero(int64_t{0});
  if (op == Operator::floor_divide) return {floor_divide(a, b)};
  if (op == Operator::modulo) return {floor_modulo(a, b)};
  if (op != Operator::divide) return {checked(op, a, b)};
  if (b != zero && floor_modulo(a, b) == zero) return {floor_divide(a, b)};
  if (divides_exactly) {
    fail(ErrorKind::value, "{} / {} is not a whole number", dim_text(a), dim_text(b));
  }
  return {on_reals(op, to_real(a), to_real(b))};
}

inline void check_list_length(size_t length) {
  if (length > limits::list_length) {
    fail(ErrorKind::value, "a list would have more than {} items", limits::list_length);
  }
}

template <class Dim>
Value<Dim> repeat(const List<Dim>& items, const Dim& times) {
  List<Dim> list;
  for (const Value<Dim>& item : items) {
    // Repeats of repeats would grow exponentially.
    if (std::holds_alternative<List<Dim>>(item.held)) {
      fail(ErrorKind::type, "a list of lists cannot be repeated");
    }
  }
  for (int64_t left = items.empty() ? 0 : concrete(times); left > 0; --left) {
    check_list_length(list.size() + items.size());
    list.insert(list.end(), items.begin(), items.end());
  }
  return {std::move(list)};
}

template <class Dim>
Value<Dim> item_of(const List<Dim>& list, int64_t position) {
  const auto length = int64_t(list.size());
  if (position < -length || position >= length) {
    fail(ErrorKind::value, "index {} is outside a list of {}", position, length);
  }
  return list[position < 0 ? position + length : position];
}

template <class Dim>
Value<Dim> slice(const Value<Dim>& value, const Value<Dim>& begin, const Value<Dim>& end) {
  const auto* list = std::get_if<List<Dim>>(&value.held);
  if (!list) fail(ErrorKind::type, "only a list can be sliced, not {}", kind_of(value));
  const auto place = [&](const Value<Dim>& bound) {
    const auto integer = as_integer(bound);
    if (!integer) fail(ErrorKind::type, "a slice is bounded by ints, not by {}", kind_of(bound));
    const int64_t position = concrete(*integer), length = int64_t(list->size());
    return list->begin() + std::clamp(position < 0 ? position + length : position, {0}, length);
  };
  const auto first = place(begin);
  return {List<Dim>(first, std::max(first, place(end)))};
}

template <class Dim>
Value<Dim> binary(Operator op, Value<Dim> a, const Value<Dim>& b, bool divides_exactly) {
  if (is_comparison(op)) return {compare(op, a, b)};
  const auto x = as_integer(a), y = as_integer(b);
  auto* list = std::get_if<List<Dim>>(&a.held);
  const auto* other_list = std::get_if<List<Dim>>(&b.held);
  if (op == Operator::index) {
    if (list && y) return item_of<Dim>(*list, concrete(*y));
    fail(ErrorKind::type, "{} cannot be indexed by {}", kind_of(a), kind_of(b));
  }
  if (x && y) return on_integers(op, *x, *y, divides_exactly);
  if (op == Operator::multiply && list && y) return repeat(*list, *y);
  if (op == Operator::multiply && x && other_list) return repeat(*other_list, *x);
  if (op == Operator::add && list && other_list) {
    check_list_length(list->size() + other_list->size());
    list->insert(list->end(), other_list->begin(), other_list->end());
    return a;
  }
  if (const auto u = as_real(a), v = as_real(b); u && v) return {on_reals(op, *u, *v)};
  refuse_operands(op, a, b);
}

template <class Dim>
Value<Dim> negate(const Value<Dim>& value) {
  if (const auto* real = std::get_if<double>(&value.held)) return {-*real};
  if (const auto integer = as_integer(value)) {
    return {checked(Operator::subtract, Dim(int64_t{0}), *integer)};
  }
  fail(ErrorKind::type, "'-' does not apply to {}", kind_of(value));
}

}  // namespace opdock::arithmetic
