// The input is an expression. It is parsed, then evaluated as a shape and as a formula.
#include <algorithm>
#include <limits>

#include "schema/value.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace opdock::fuzz {
namespace {

using Plain = Value<int64_t>;

constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
constexpr int64_t highest = std::numeric_limits<int64_t>::max();

/// The first letter of a name decides its value.
class AwkwardScope final : public Scope<int64_t> {
 public:
  AwkwardScope(const Expr& expr, bool is_exact) : names_(names_in(expr)), is_exact_(is_exact) {}

  Plain lookup(const std::string& name) override {
    require(std::ranges::count(names_, name) == 1, "names_in lists each name that is read, once");
    switch (name[0]) {
      case 'a': return {};
      case 'b': return {true};
      case 'e': return to_value<int64_t>(Shape{});
      case 'f': return {0.5};
      case 'h': return {highest};
      case 'i': return {std::numeric_limits<double>::infinity()};
      case 'k': return to_value<int64_t>(Shape{3, -1, 0, highest});
      case 'l': return {lowest};
      case 'n': return {std::numeric_limits<double>::quiet_NaN()};
      case 's': return {std::string("NCHW")};
      default: return {TensorId{name[0] % 4}};
    }
  }

  Shape shape_of(TensorId tensor) override {
    return std::array{Shape{2, 3, 4}, Shape{}, Shape{0, 7}, Shape{highest, 2}}.at(tensor.id);
  }
  DType dtype_of(TensorId /*tensor*/) override { return DType::float16; }
  Plain apply(Operator /*op*/, std::span<const Plain> /*operands*/) override {
    return {TensorId{}};
  }
  Plain call(const Expr& call, std::span<const Plain> arguments) override {
    require(arguments.size() == call.operands.size() && call.keywords.size() <= arguments.size(),
            "a call has a value for each operand and keyword");
    return {TensorId{}};
  }
  bool divides_exactly() const override { return is_exact_; }

 private:
  std::vector<std::string> names_;
  bool is_exact_;
};

}  // namespace

void try_input(std::string_view input) {
  Expr expr;
  if (!is_accepted([&] { expr = parse_expression(input); })) return;
  ops_called_by(expr);
  require(names_in(expr, true).size() <= names_in(expr).size(), "values are among the names");
  for (const bool is_exact : {false, true}) {
    AwkwardScope scope(expr, is_exact);
    is_accepted([&] { evaluate(expr, scope); });
  }
}

}  // namespace opdock::fuzz
