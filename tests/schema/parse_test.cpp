#include <cmath>

#include "schema/editor_schema.hpp"
#include "schema/keys.hpp"
#include "tests/schema/support.hpp"

namespace opdock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum DType;

const char* const rms_norm = R"(
  `types`: {`T`: [`float16`, `float32`]},
  `attrs`: [{`name`: `eps`, `type`: `float`, `default`: 1e-6}],
  `inputs`: [{`name`: `x`, `type`: `T`, `shape`: [`*B`, `D`]},
             {`name`: `weight`, `type`: `T`, `shape`: [`D`]}],
  `outputs`: [{`name`: `y`, `type`: `T`, `shape`: [`*B`, `D`]},
              {`name`: `rstd`, `type`: `acc(T)`, `shape`: [`*B`], `hidden`: true}],
  `batch`: `B`,
  `saved`: [`x`, `weight`, `rstd`],
  `kernels`: {`cpu`: {`forward`: `my::norm`, `backward`: `norm_grad`},
              `cuda`: {`forward`: `norm_cuda`, `types`: {`T`: [`float32`]},
                       `state`: {`type`: `my::Plan<T, 2>`, `attrs`: [`eps`]}}})";

// "name device function(reads) -> writes [dtypes]..." for each kernel.
std::vector<std::string> lowered(const OpSchema& op) {
  const auto list = [&](const std::vector<OperandRef>& operands) {
    std::string text;
    for (OperandRef operand : operands) {
      text += text.empty() ? "" : " ";
      text += (operand.role >= OperandRef::Role::cotangent ? "d" : "") + op.argument(operand).name;
    }
    return text;
  };
  std::vector<std::string> lines;
  for (const KernelSchema& kernel : op.kernels) {
    std::string line = fmt::format("{} {} {}{}({}) -> {}", kernel.name, name_of(kernel.device),
                                   kernel.is_element_function ? "element " : "", kernel.function,
                                   list(kernel.reads), list(kernel.writes));
    for (const auto& types : type_combinations(op, kernel)) line += " [" + join_dtypes(types) + "]";
    lines.push_back(line);
  }
  return lines;
}

TEST(Parse, LowersAGeneralOp) {
  const OpSchema op = parse_op(rms_norm);
  EXPECT_EQ(signature_of(op), "Op(x: T, weight: T, *, eps: float = 1e-06) -> y: T");
  EXPECT_THAT(
      lowered(op),
      ElementsAre("Op cpu my::norm(x weight) -> y rstd [float16] [float32]",
                  "Op.backward cpu norm_grad(x weight rstd dy) -> dx dweight [float16] [float32]",
                  "Op cuda norm_cuda(x weight) -> y rstd [float32]"));
  EXPECT_EQ(op.kernels[2].state.value_or(StateSchema()).type, "my::Plan<T, 2>");
  EXPECT_EQ(op.outputs[1].type.resolve(std::array{float16}), float32);
  EXPECT_EQ(op.batch, "B");
  EXPECT_FALSE(op.attrs[0].read_by_shapes || op.attrs[0].read_by_formulas);
}

TEST(Parse, LowersElementFunctionsPerInput) {
  const OpSchema op = parse_op(R"(
    `pattern`: `elementwise`, `types`: {`U`: [`int8`], `T`: [`int32`, `float64`]},
    `inputs`: [{`name`: `a`, `type`: `T`}, {`name`: `b`, `type`: `T`}, {`name`: `n`, `type`: `U`}],
    `outputs`: [{`name`: `y`, `type`: `T`}, {`name`: `flag`, `type`: `bool`}],
    `saved`: [`y`, `b`],
    `kernels`: {`cpu`: {`forward`: `f`, `backward`: {`b`: `f_b`, `a`: `f_a`}}, `ascend`: `g`})");
  EXPECT_THAT(lowered(op),
              ElementsAre("Op cpu element f(a b n) -> y flag [int32,int8] [float64,int8]",
                          "Op.backward.b cpu element f_b(y b dy) -> db [float64,int8]",
                          "Op.backward.a cpu element f_a(y b dy) -> da [float64,int8]",
                          "Op ascend g(a b n) -> y flag [int32,int8] [float64,int8]"));
}

TEST(Parse, AcceptsOpsWithoutAForwardKernelOrAnOutput) {
  const std::string input = "`inputs`: [{`name`: `x`, `type`: `float32`}], ";
  const std::string output = input + "`outputs`: [{`name`: `y`, `type`: `float32`}], ";
  EXPECT_TRUE(
      parse_op(output + "`formula`: `x`, `kernels`: {`cpu`: {`backward`: `f`}}").has_formula());
  EXPECT_EQ(parse_op(output + "`pattern`: `reduction`, `reduce`: {`op`: `max`}").reduce.op,
            ReduceOp::max);
  EXPECT_EQ(parse_op(input +
                     "`outputs`: [{`name`: `y`, `type`: `float32`, `view_of`: `x`}], `infer`: `f`")
                .outputs[0]
                .view_of,
            0);
  const OpSchema update = parse_op(
      "`inputs`: [{`name`: `x`, `type`: `int8`, `mutable`: true}], `kernels`: {`cpu`: `f`}");
  EXPECT_FALSE(update.pure);
  EXPECT_EQ(signature_of(update), "Op(x: mutable int8) -> None");
}

TEST(Parse, ResolvesNamesInFormulas) {
  const OpSchema op = parse_op(R"(
    `types`: {`T`: [`float32`]},
    `attrs`: [{`name`: `k`, `type`: `int`}, {`name`: `scale`, `type`: `float`}],
    `inputs`: [{`name`: `x`, `type`: `T`, `shape`: [`N`]}, {`name`: `b`, `type`: `T`, `optional`: true}],
    `outputs`: [{`name`: `h`, `type`: `T`, `hidden`: true}, {`name`: `y`, `type`: `T`}],
    `require`: `k <= N`,
    `formula`: {`y`: `Cast(h, dtype=T) * scale if b else -inf`, `h`: `x / N`},
    `gradient`: {`x`: `Op(dy, k=k, scale=h) * y`})");
  const Expr formula = op.outputs[1].formula.value_or(Expression()).root;
  EXPECT_THAT(names_in(formula), ElementsAre("b", "h", "x", "scale"));
  EXPECT_THAT(names_in(formula, true), ElementsAre("h", "scale"));
  EXPECT_EQ(op.inputs[0].gradient.value_or(Expression()).path, "ops[0].gradient.x");
  EXPECT_TRUE(op.attrs[0].read_by_shapes && op.attrs[0].read_by_formulas);
  EXPECT_TRUE(!op.attrs[1].read_by_shapes && op.attrs[1].read_by_formulas);
}

TEST(Parse, ReadsAndChecksAttributes) {
  const OpSchema op = parse_op(R"(
    `types`: {`U`: [`int8`, `float32`]},
    `attrs`: [{`name`: `limit`, `type`: `float`, `default`: `-inf`},
              {`name`: `p`, `type`: `float`, `default`: 1, `min`: 0, `max`: 1},
              {`name`: `axis`, `type`: `int[]`, `default`: [], `min`: -2},
              {`name`: `weights`, `type`: `float[]`, `default`: [1, `inf`]},
              {`name`: `mode`, `type`: `string`, `default`: `nan`, `choices`: [`nan`, `it's\n`]},
              {`name`: `to`, `type`: `dtype`, `default`: `int8`, `binds`: `U`}],
    `outputs`: [{`name`: `y`, `type`: `U`, `shape`: []}], `kernels`: {`cpu`: `f`})");
  EXPECT_EQ(signature_of(op),
            "Op(*, limit: float = -inf, p: float = 1.0, axis: int[] = [], weights: float[] = "
            "[1.0, inf], mode: string = 'nan', to: dtype = int8) -> y: U");
  const auto check = [&](size_t attr, const AttrValue& value) {
    return outcome([&] { return to_string(check_attr(op, op.attrs[attr], value)); });
  };
  EXPECT_EQ(check(2, int64_t{3}), "[3]");
  EXPECT_EQ(check(2, std::vector<double>()), "[]");
  EXPECT_EQ(check(0, true), "TypeError: Op: attribute limit is True, expected a float");
  EXPECT_EQ(check(2, 1.0), "TypeError: Op: attribute axis is 1.0, expected a list of ints");
  EXPECT_EQ(check(1, std::nan("")), "ValueError: Op: attribute p is nan, expected 0 to 1");
  EXPECT_EQ(check(2, Shape{0, -3}),
            "ValueError: Op: attribute axis is [0, -3], expected at least -2");
  EXPECT_EQ(check(4, std::string("x")),
            R"(ValueError: Op: attribute mode is 'x', expected 'nan' or 'it\'s\n')");
  EXPECT_EQ(check(5, int64), "TypeError: Op: attribute to is int64, expected int8 or float32");
  EXPECT_EQ(check(5, std::string("f4")), "TypeError: Op: attribute to is 'f4', expected a dtype");
}

TEST(Parse, ReadsExamplesAndCheckSettings) {
  const OpSchema op = parse_op(std::string(rms_norm) + R"(,
    `examples`: [
      {`inputs`: {`weight`: [1, 9007199254740993], `x`: [[1, 2.5], [3, `inf`]]}, `dtype`: `float16`,
       `attrs`: {`eps`: 0}, `outputs`: {`y`: 7}},
      {`inputs`: [{`values`: [], `shape`: [0, 1], `dtype`: `float32`}, [true]], `outputs`: [[[]]]}],
    `check`: {`rtol`: 0.01, `ranges`: {`x`: [1, 2]}, `gradient`: false})");
  const Example &named = op.examples[0], &positional = op.examples[1];
  EXPECT_THAT(named.inputs[0][0].shape, ElementsAre(2, 2));
  EXPECT_THAT(named.inputs[0][0].values, ElementsAre(1, 2.5, 3, INFINITY));
  EXPECT_THAT(named.inputs[0][0].integers, ElementsAre());
  EXPECT_THAT(named.inputs[1][0].integers, ElementsAre(1, 9007199254740993));
  EXPECT_EQ(named.inputs[1][0].dtype, float16);
  EXPECT_EQ(to_string(named.attrs.at("eps")), "0.0");
  EXPECT_THAT(named.outputs[0][0].shape, ElementsAre());
  EXPECT_TRUE(named.outputs[1].empty());
  EXPECT_THAT(positional.inputs[0][0].shape, ElementsAre(0, 1));
  EXPECT_THAT(positional.outputs[0][0].shape, ElementsAre(1, 0));
  EXPECT_EQ(op.check.rtol, 0.01);
  EXPECT_EQ(op.check.ranges.at("x"), std::pair(1.0, 2.0));
  EXPECT_FALSE(op.check.gradient || op.check.atol);
}

TEST(Parse, ReadsAFileAsPeopleSaveIt) {
  const std::string compact = with_quotes(
      R"({`$schema`:`s`,`plugin`:`p`,`doc`:`Größe \` // */`,`ops`:[{`name`:`A`,`x-note`:[1.50,null],)"
      R"(`outputs`:[{`name`:`y`,`type`:`bool`}],`formula`:{`x-y`:1,`y`:`True`}}]})");
  std::string saved = "\xEF\xBB\xBF// a comment\r\n" + compact + "\r\n";
  saved.insert(saved.find("\"ops\""), "\r\n\t/* 说明 */ ");
  const PluginSchema plugin = parse_schema(saved, "p.json");
  EXPECT_EQ(plugin.doc, "Größe \" // */");
  EXPECT_EQ(plugin.json, compact);
}

TEST(Parse, TakesTheLargestPlugin) {
  const auto chain = [](int length, const char* last_formula) {
    std::string ops;
    for (int i = 0; i < length; ++i) {
      ops += fmt::format(
          "{}{{`name`:`A{}`,`outputs`:[{{`name`:`y`,`type`:`bool`}}],`formula`:`{}`}}",
          i == 0 ? "" : ",", i, i + 1 == length ? last_formula : fmt::format("A{}()", i + 1));
    }
    return outcome([&] { return std::to_string(parse_ops(ops).ops.size()); });
  };
  EXPECT_EQ(chain(10'000, "True"), "10000");
  EXPECT_THAT(chain(10'000, "A0()"),
              HasSubstr("ops[9999].formula: the formula of A0 refers to itself"));
  EXPECT_THAT(chain(10'001, "True"), HasSubstr("ops: has 10001 ops, expected 1 to 10000"));
}

TEST(EditorSchema, DescribesNestedKeys) {
  const json::Document document = json::parse(editor_json_schema());
  const json::Node op = json::Node(document.root).at("properties").at("ops").at("items");
  EXPECT_FALSE(op.at("additionalProperties").flag());
  EXPECT_EQ(op.at("required").items()[0].text(), "name");
  const json::Node keys = op.at("properties");
  EXPECT_EQ(keys.at("pattern").at("enum").items()[1].text(), "elementwise");
  EXPECT_EQ(keys.at("types").at("additionalProperties").at("items").at("enum").items().size(), 10);
  EXPECT_TRUE(keys.at("kernels").at("properties").at("ascend").at("properties").find("state"));
}

}  // namespace
}  // namespace opdock::test
