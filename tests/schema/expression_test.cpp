#include <random>

#include "schema/syntax.hpp"
#include "schema/value.hpp"
#include "tests/schema/support.hpp"

namespace opdock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Plain = Value<int64_t>;

// Its tensors are the text of the calls that made them.
class RecordingScope final : public Scope<int64_t> {
 public:
  std::string show(const Plain& value) const {
    return std::visit(
        [&]<class Held>(const Held& held) -> std::string {
          if constexpr (std::is_same_v<Held, Absent>) {
            return "None";
          } else if constexpr (std::is_same_v<Held, TensorId>) {
            return tensors_[held.id];
          } else if constexpr (std::is_same_v<Held, Plain::List>) {
            return "[" + show_all(held) + "]";
          } else {
            return to_string(AttrValue(held));
          }
        },
        value.held);
  }

  Plain lookup(const std::string& name) override {
    return name == "absent" ? Plain{} : record(name);
  }
  Shape shape_of(TensorId) override { return {2, 3, 4}; }
  DType dtype_of(TensorId) override { return DType::float16; }
  Plain apply(Operator op, std::span<const Plain> operands) override {
    return record(fmt::format("{}({})", spelling_of(op), show_all(operands)));
  }
  Plain call(const Expr& call, std::span<const Plain> arguments) override {
    return record(fmt::format("{}({})", call.name, show_all(arguments)));
  }
  bool divides_exactly() const override { return false; }

 private:
  std::string show_all(std::span<const Plain> values) const {
    std::string text;
    for (const Plain& value : values) text += (text.empty() ? "" : ", ") + show(value);
    return text;
  }

  Plain record(std::string text) {
    tensors_.push_back(std::move(text));
    return {TensorId{int64_t(tensors_.size()) - 1}};
  }

  std::vector<std::string> tensors_;
};

std::string value_of(const std::string& text) {
  return outcome([&] {
    RecordingScope scope;
    return scope.show(evaluate(parse_expression(text), scope));
  });
}

struct Case {
  const char* text;
  const char* expected;
};

TEST(Expression, GivesWhatPythonGives) {
  constexpr Case cases[] = {
      {"1 + 2 * 3 - 4", "3"},
      {"10 - 3 - 2", "5"},
      {"2 * (3 + 4) % 5", "4"},
      {"7 / 2", "3.5"},
      {"-7 // 2", "-4"},
      {"7 // -2", "-4"},
      {"-7 % 3", "2"},
      {"7 % -3", "-2"},
      {"-7.5 % 2", "0.5"},
      {"1 // 0.1", "9.0"},
      {"-7.5 // 2", "-4.0"},
      {"1 + 2.0", "3.0"},
      {"1e-6", "1e-06"},
      {".5 + 5. + 1E+1", "15.5"},
      {"--3 + +1", "4"},
      {"True + True", "2"},
      {"-9223372036854775808 % -1", "0"},
      {"9007199254740993 > 9007199254740992", "True"},
      {"3 > 2 > 1", "True"},
      {"1 < 3 < 2", "False"},
      {"2 < 1 < 1 // 0", "False"},
      {"not 1 == 2", "True"},
      {"not 0 and 5", "5"},
      {"0 or '' or 7", "7"},
      {"1 or 1 // 0", "1"},
      {"[] and 1 // 0", "[]"},
      {"1 if 0 else 2 if 1 else 1 // 0", "2"},
      {"'a' == \"a\" != 'b'", "True"},
      {"'a' == 1", "False"},
      {"'it\\'s' < 'j'", "True"},
      {"[1, 2] + [3,] + []", "[1, 2, 3]"},
      {"[0] * 3 + 2 * [1]", "[0, 0, 0, 1, 1]"},
      {"[1, [2, 3]][-1][0]", "2"},
      {"[1, 2, 3][1:] + [4, 5][:-1] + [6][3:1]", "[2, 3, 4]"},
      {"[1, 2] == [1.0, 2]", "True"},
      {"len([1, 2])", "2"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(value_of(text), expected) << text;
}

TEST(Expression, ReachesTensorsThroughTheScope) {
  constexpr Case cases[] = {
      {"2 * x * dy", "*(*(2, x), dy)"},
      {"a - b + -c / 2", "+(-(a, b), /(-(c), 2))"},
      {"x if x > 0 else 0.5 * x", "if(>(x, 0), x, *(0.5, x))"},
      {"0 < x <= 1", "and(<(0, x), <=(x, 1))"},
      {"not a or b", "or(not(a), b)"},
      {"false and x", "False"},
      {"core_ops::Sum(x, axis=(-1,), keep=true)", "core_ops::Sum(x, [-1], True)"},
      {"sum_to(dy, x)", "sum_to(dy, x)"},
      {"shape(x)[-1] + rank(x) + size(x)", "31"},
      {"[dtype(x), acc(dtype(x)), dtype(x) == float16]", "[float16, float32, True]"},
      {"[absent is None, x is None, x is not None, not absent]", "[True, False, True, True]"},
      {"[6 / 2, 1 / 0]", "[3, inf]"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(value_of(text), expected) << text;
}

TEST(Expression, NamesTheCauseOfAFailure) {
  constexpr Case cases[] = {
      {"", "ValueError: column 1: expected a value, got the end"},
      {"1 + * 2", "column 5: expected a value, got '*'"},
      {"(1 + 2", "column 7: expected ')', got the end"},
      {"x y", "column 3: expected an operator or the end, got 'y'"},
      {"x × 2", "got '×'"},
      {"x ** 2", "there is no '**'"},
      {"1 if x", "expected 'else'"},
      {"'abc", "no closing quote"},
      {"'abc\\", "no closing quote"},
      {"2x", "'2x' is not a number"},
      {"9223372036854775808", "out of range"},
      {"F(a=1, 2)", "a positional argument follows"},
      {"F(a=1, a=2)", "'a' is given twice"},
      {"shape(x, 0)", "shape() takes one argument"},
      {"9223372036854775807 + 1", "ValueError: 9223372036854775807 + 1 overflows"},
      {"4294967296 * 4294967296", "overflows"},
      {"-9223372036854775808 // -1", "overflows"},
      {"-(-9223372036854775808)", "overflows"},
      {"1 % 0", "ValueError: 1 is divided by zero"},
      {"[1][1]", "ValueError: index 1 is outside a list of 1"},
      {"[0] * 1000000000000", "more than 65536 items"},
      {"'a' + 1", "TypeError: '+' does not apply to a string and an int"},
      {"x + absent", "TypeError: '+' does not apply to a tensor and an absent input"},
      {"rank(3)", "TypeError: rank() takes a tensor, got an int"},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(value_of(text), HasSubstr(expected));
}

TEST(Expression, LimitsDepthAndLengthButNotAFlatSum) {
  EXPECT_EQ(value_of("1" + repeated("+1", 32767)), "32768");
  EXPECT_EQ(value_of("1" + repeated("<=1", 20000)), "True");
  EXPECT_THAT(value_of("1" + repeated("+1", 32768)), HasSubstr("limit of 64 KiB"));
  EXPECT_EQ(value_of(repeated("(1+", 256) + "1" + repeated(")", 256)), "257");
  for (const char* level : {"(", "[", "-", "not ", "F(", "x[", "1 if 1 else "}) {
    EXPECT_THAT(value_of(repeated(level, 257) + "x"), HasSubstr("more than 256 levels")) << level;
  }
  EXPECT_THAT(value_of("x" + repeated("[0]", 257)), HasSubstr("more than 256 levels"));
}

TEST(Expression, ListsItsNamesAndOps) {
  const Expr expr = parse_expression(
      "sum_to(Cast(a, dtype=float32) * a, b) + p::F(size(c), rank(d[i])) + Cast(shape(e * 2))");
  EXPECT_THAT(names_in(expr), ElementsAre("a", "b", "c", "d", "i", "e"));
  EXPECT_THAT(names_in(expr, true), ElementsAre("a", "i", "e"));
  EXPECT_THAT(ops_called_by(expr), ElementsAre("Cast", "p::F"));
}

TEST(Expression, RandomTokensGiveAValueOrATypeOrValueError) {
  constexpr std::array tokens = {"1",      "0",  "2.5", "x",       "'s'", "absent", "+",   "-",
                                 "*",      "/",  "//",  "%",       "<",   "==",     "(",   ")",
                                 "[",      "]",  ",",   ":",       "if",  "else",   "and", "not",
                                 "shape(", "F(", "k=",  "is None", "::",  "'"};
  std::mt19937 random(1);
  int values = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (int i = 0; i <= round % 7; ++i)
      text += std::string(tokens[random() % tokens.size()]) + ' ';
    const std::string result = value_of(text);
    ASSERT_FALSE(result.starts_with("OtherError") || result.starts_with("LoadError")) << text;
    values += result.find("Error: ") == std::string::npos;
  }
  EXPECT_GT(values, 100);
}

}  // namespace
}  // namespace opdock::test
