// The syntax tree of the expressions in a schema: shapes, conditions and formulas.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace opdock {

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  negate,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  logical_and,
  logical_or,
  logical_not,
  conditional,  // operands: the condition, the value when true, the value when false
  index,
};

struct Expr {
  enum class Kind : uint8_t { literal, name, list, operation, call };

  Kind kind = Kind::literal;
  Operator op = Operator::add;
  std::variant<bool, int64_t, double, std::string> literal;
  std::string name;                   // of a name or a callee, which may be `plugin::Op`
  std::vector<Expr> operands;         // items, operands, or positional then keyword arguments
  std::vector<std::string> keywords;  // the names of a call's last operands

  /// In `a + b - c` and `a < b <= c`, the operators after `op`, each with one more operand. A long
  /// sum is thus one level deep.
  std::vector<Operator> chained;
};

/// An expression with what an error message needs to point at it.
struct Expression {
  Expr root;
  std::string text;
  std::string path;  // in the JSON file: "ops[0].formula.y"
};

/// Throws a value error that gives the column.
Expr parse_expression(std::string_view text);

/// The names in `expr`, each once, but for those of dtypes. With `values_only`, a name is left out
/// where only its shape or dtype is read, as in `shape(x)` or the second argument of `sum_to`.
std::vector<std::string> names_in(const Expr& expr, bool values_only = false);

/// The ops that `expr` calls by name, each once; built-in functions are left out.
std::vector<std::string> ops_called_by(const Expr& expr);

}  // namespace opdock
