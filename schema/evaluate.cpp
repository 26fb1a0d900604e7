#include "schema/evaluate.hpp"

#include <cmath>

namespace opdock {

int64_t floor_divide(int64_t a, int64_t b) {
  if (b == 0) fail(ErrorKind::value, "{} is divided by zero", a);
  if (b == -1) return arithmetic::checked(Operator::multiply, a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t floor_modulo(int64_t a, int64_t b) {
  if (b == 0) fail(ErrorKind::value, "{} is divided by zero", a);
  const int64_t rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int64_t arithmetic::checked(Operator op, int64_t a, int64_t b) {
  int64_t result = 0;
  const bool overflows = op == Operator::add        ? __builtin_add_overflow(a, b, &result)
                         : op == Operator::subtract ? __builtin_sub_overflow(a, b, &result)
                                                    : __builtin_mul_overflow(a, b, &result);
  if (overflows) fail(ErrorKind::value, "{} {} {} overflows 64 bits", a, spelling_of(op), b);
  return result;
}

double arithmetic::on_reals(Operator op, double a, double b) {
  switch (op) {
    case Operator::add: return a + b;
    case Operator::subtract: return a - b;
    case Operator::multiply: return a * b;
    case Operator::divide: return a / b;
    default: break;
  }
  // The quotient comes from the exact remainder: 1 // 0.1 is 9, though 1 / 0.1 rounds to 10.
  const double rest = std::fmod(a, b);
  const bool wraps = rest != 0 && (rest < 0) != (b < 0);
  if (op == Operator::modulo) return wraps ? rest + b : rest;
  return b == 0 ? a / b : std::round((a - rest) / b) - (wraps ? 1 : 0);
}

template Value<int64_t> evaluate(const Expr&, Scope<int64_t>&);
template Value<int64_t> to_value(const AttrValue&);

}  // namespace opdock
