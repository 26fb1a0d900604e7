#include "runtime/branch_gradients.hpp"

#include "schema/syntax.hpp"

namespace opdock {
namespace {

void shield(Expr& expr, const Expr& condition, bool is_taken_when_true,
            const std::function<bool(const std::string&)>& is_differentiated) {
  if (expr.kind == Expr::Kind::call && find_builtin(expr.name) == Builtin::stop_gradient) return;
  for (Expr& operand : expr.operands) {
    shield(operand, condition, is_taken_when_true, is_differentiated);
  }
  if (expr.kind != Expr::Kind::name || !is_differentiated(expr.name)) return;
  std::vector<Expr> operands = {condition, expr, make_call(Builtin::stop_gradient, expr)};
  if (!is_taken_when_true) std::swap(operands[1], operands[2]);
  expr = {
      .kind = Expr::Kind::operation, .op = Operator::conditional, .operands = std::move(operands)};
}

}  // namespace

void shield_untaken_branches(Expr& expr, const std::function<bool(const Expr&)>& is_run_time_test,
                             const std::function<bool(const std::string&)>& is_differentiated) {
  for (Expr& operand : expr.operands) {
    shield_untaken_branches(operand, is_run_time_test, is_differentiated);
  }
  if (expr.kind != Expr::Kind::operation || expr.op != Operator::conditional ||
      !is_run_time_test(expr.operands[0])) {
    return;
  }
  shield(expr.operands[1], expr.operands[0], true, is_differentiated);
  shield(expr.operands[2], expr.operands[0], false, is_differentiated);
}

}  // namespace opdock
