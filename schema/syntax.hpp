// The words, signs and built-in functions of the expression grammar.
#pragma once

#include <opdock/expression.hpp>

#include <optional>

namespace opdock {

enum class Builtin : uint8_t {
  // These read only the shape, dtype or presence of their argument.
  shape,
  rank,
  size,
  dtype,
  length,
  present,  // `x is not None`
  // These compute on plain values.
  accumulator,
  slice,  // `list[begin:end]`
  // These the Scope computes, on tensors.
  sum_to,
  spread,
  stop_gradient,
};

constexpr bool reads_no_values(Builtin builtin) { return builtin <= Builtin::present; }
constexpr bool makes_tensor(Builtin builtin) { return builtin >= Builtin::sum_to; }

std::optional<Builtin> find_builtin(std::string_view name);
size_t argument_count(Builtin builtin);

Expr make_name(std::string_view name);
Expr make_call(Builtin builtin, Expr first_argument);

std::string_view spelling_of(Operator op);
constexpr bool is_comparison(Operator op) {
  return op >= Operator::equal && op <= Operator::greater_equal;
}

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         is_digit(letter);
}

bool is_identifier(std::string_view text);

/// Whether the grammar gives `word` a meaning of its own, as it does to `if` and `True`.
bool is_keyword(std::string_view word);

}  // namespace opdock
