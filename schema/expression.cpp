#include <opdock/dtype.hpp>

#include <algorithm>
#include <unordered_set>

#include "schema/syntax.hpp"

namespace opdock {
namespace {

// In the order of Builtin. Those with a syntax of their own have a name that no op can take.
constexpr std::array<std::string_view, 11> builtin_names = {
    "shape", "rank", "size",   "dtype",  "len",          "is not None",
    "acc",   "[:]",  "sum_to", "spread", "stop_gradient"};

class UniqueNames {
 public:
  void add(const std::string& name) {
    if (seen_.insert(name).second) names_.push_back(name);
  }
  std::vector<std::string> take() { return std::move(names_); }

 private:
  std::unordered_set<std::string_view> seen_;
  std::vector<std::string> names_;
};

bool reads_values_of(const Expr& expr, size_t operand) {
  const auto builtin = expr.kind == Expr::Kind::call ? find_builtin(expr.name) : std::nullopt;
  if (!builtin) return true;
  if (builtin == Builtin::sum_to || builtin == Builtin::spread) return operand == 0;
  return !reads_no_values(*builtin);
}

void collect_names(const Expr& expr, bool values_only, bool is_read, UniqueNames& names) {
  if (expr.kind == Expr::Kind::name && is_read && !find_dtype(expr.name)) names.add(expr.name);
  const bool picks_item = expr.kind == Expr::Kind::operation && expr.op == Operator::index;
  for (size_t i = 0; i < expr.operands.size(); ++i) {
    const bool operand_is_read =
        picks_item && i == 0 ? is_read : !values_only || reads_values_of(expr, i);
    collect_names(expr.operands[i], values_only, operand_is_read, names);
  }
}

void collect_ops(const Expr& expr, UniqueNames& names) {
  if (expr.kind == Expr::Kind::call && !find_builtin(expr.name)) names.add(expr.name);
  for (const Expr& operand : expr.operands) collect_ops(operand, names);
}

}  // namespace

std::optional<Builtin> find_builtin(std::string_view name) {
  const auto* found = std::find(builtin_names.begin(), builtin_names.end(), name);
  if (found == builtin_names.end()) return std::nullopt;
  return Builtin(found - builtin_names.begin());
}

size_t argument_count(Builtin builtin) {
  if (builtin == Builtin::slice) return 3;
  return builtin == Builtin::sum_to || builtin == Builtin::spread ? 2 : 1;
}

Expr make_name(std::string_view name) {
  return {.kind = Expr::Kind::name, .name = std::string(name)};
}

Expr make_call(Builtin builtin, Expr first_argument) {
  Expr call{.kind = Expr::Kind::call, .name = std::string(builtin_names[size_t(builtin)])};
  call.operands.push_back(std::move(first_argument));
  return call;
}

std::string_view spelling_of(Operator op) {
  static constexpr std::array<std::string_view, 18> spellings = {"+",   "-",  "*",  "/",   "//",
                                                                 "%",   "-",  "==", "!=",  "<",
                                                                 "<=",  ">",  ">=", "and", "or",
                                                                 "not", "if", "[]"};
  return spellings[size_t(op)];
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) &&
         std::all_of(text.begin(), text.end(), is_word_letter);
}

bool is_keyword(std::string_view word) {
  static constexpr std::array<std::string_view, 11> keywords = {
      "and", "or", "not", "if", "else", "is", "None", "True", "False", "true", "false"};
  return std::find(keywords.begin(), keywords.end(), word) != keywords.end();
}

std::vector<std::string> names_in(const Expr& expr, bool values_only) {
  UniqueNames names;
  collect_names(expr, values_only, true, names);
  return names.take();
}

std::vector<std::string> ops_called_by(const Expr& expr) {
  UniqueNames names;
  collect_ops(expr, names);
  return names.take();
}

}  // namespace opdock
