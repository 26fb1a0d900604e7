#include "schema/infer_shapes.hpp"
#include "tests/schema/support.hpp"

namespace opdock::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum DType;
using Attrs = std::vector<AttrValue>;

constexpr InputType bool_scalar{bool_, true}, int_scalar{int64, true}, float_scalar{float64, true};

OpSchema elementwise(const std::string& keys, const char* pattern = "elementwise") {
  return parse_op(fmt::format(
      "`pattern`: `{}`, `outputs`: [{{`name`: `y`, `type`: `T`}}], `kernels`: {{`cpu`: `f`}},"
      "`types`: {{`T`: [`int8`, `int16`, `int32`, `int64`, `uint8`, `float16`, `bfloat16`,"
      "`float32`, `float64`]}}, {}",
      pattern, keys));
}

OpSchema general(const std::string& keys) {
  return parse_op("`types`: {`T`: [`float16`, `float32`]}, `kernels`: {`cpu`: `f`}, " + keys);
}

const std::string two_inputs = "`inputs`: [{`name`: `a`, `type`: `T`}, {`name`: `b`, `type`: `T`}]";
const std::string list_input =
    "`broadcast`: false, `inputs`: [{`name`: `xs`, `type`: `T`, `variadic`: true}]";

std::string types_of(const OpSchema& op, const PerArgument<InputType>& inputs,
                     const Attrs& attrs = {}) {
  return outcome([&] { return join_dtypes(infer_types(op, inputs, attrs)); });
}

template <class Dim>
InferredShapes<Dim> infer(const OpSchema& op, const PerArgument<std::vector<Dim>>& shapes,
                          const Attrs& attrs = {}) {
  PerArgument<InputType> types;
  for (const auto& argument : shapes) types.emplace_back(argument.size());
  return infer_shapes(op, types, shapes, attrs);
}

// The tensors of one argument, and a shorthand for one tensor.
using Tensors = std::vector<Shape>;
template <class... Sizes>
Tensors of(Sizes... sizes) {
  return {Shape{sizes...}};
}

std::string shapes_of(const OpSchema& op, const PerArgument<Shape>& shapes,
                      const Attrs& attrs = {}) {
  return outcome([&] {
    std::string text;
    for (const auto& output : infer(op, shapes, attrs).outputs) {
      for (const auto& shape : output) text += shape ? format_shape(*shape) : "open";
    }
    return text;
  });
}

TEST(InferTypes, Promotes) {
  const OpSchema op = elementwise("`promote`: true, " + two_inputs);
  const std::tuple<InputType, InputType, const char*> cases[] = {
      {{bool_}, {uint8}, "uint8"},        {{int8}, {int64}, "int64"},
      {{uint8}, {int8}, "int16"},         {{uint8}, {int16}, "int16"},
      {{int32}, {float16}, "float16"},    {{int64}, {float32}, "float32"},
      {{float16}, {bfloat16}, "float32"}, {{bfloat16}, {float64}, "float64"},
      {{int8}, int_scalar, "int8"},       {{float16}, float_scalar, "float16"},
      {{uint8}, bool_scalar, "uint8"},    {{bool_}, int_scalar, "int64"},
      {{int64}, float_scalar, "float32"}, {int_scalar, float_scalar, "float32"},
      {bool_scalar, int_scalar, "int64"},
  };
  for (const auto& [a, b, expected] : cases) {
    EXPECT_EQ(types_of(op, {{a}, {b}}), expected);
    EXPECT_EQ(types_of(op, {{b}, {a}}), expected);
  }
  EXPECT_THAT(types_of(op, {{{bool_}}, {bool_scalar}}),
              HasSubstr("TypeError: Op: a has dtype bool, expected int8, int16,"));
  EXPECT_THAT(infer_types(op, {{float_scalar}, {float_scalar}}, {}, float64), ElementsAre(float64));
}

TEST(InferTypes, WithoutPromotionOnlyScalarsAdapt) {
  const OpSchema op = elementwise(two_inputs);
  EXPECT_EQ(types_of(op, {{int_scalar}, {{float16}}}), "float16");
  EXPECT_EQ(types_of(op, {{float_scalar}, {{int32}}}),
            "TypeError: Op: a is a float scalar, expected int32 (the dtype of b)");
  EXPECT_EQ(types_of(op, {{{float32}}, {{float64}}}),
            "TypeError: Op: b has dtype float64, expected float32 (the dtype of a)");
  EXPECT_EQ(types_of(op, {{{int8}}}),
            "TypeError: Op: input b is missing, expected Op(a: T, b: T) -> y: T");
  EXPECT_THAT(types_of(op, {{{int8}}, {{int8}}, {{int8}}}),
              HasSubstr("TypeError: Op: got 3 inputs"));
}

TEST(InferTypes, ChecksLists) {
  const OpSchema op = elementwise(list_input);
  const auto list = [&](const std::vector<InputType>& items) { return types_of(op, {items}); };
  EXPECT_EQ(list({float_scalar, float_scalar}), "float32");
  EXPECT_EQ(list({{int8}, {int16}}),
            "TypeError: Op: xs[1] has dtype int16, expected int8 (the dtype of xs[0])");
  EXPECT_THAT(list({int_scalar, float_scalar}), HasSubstr("TypeError: Op: xs[0] is an int scalar"));
  EXPECT_EQ(list({}), "ValueError: Op: xs has 0 tensors, expected 1 to 65536");
  EXPECT_EQ(list(std::vector<InputType>(65'536)), "float32");
  EXPECT_THAT(list(std::vector<InputType>(65'537)), HasSubstr("ValueError: Op: xs has 65537"));
}

TEST(InferTypes, FollowsAttributesFixedDtypesAndAccumulators) {
  const OpSchema op = parse_op(R"(
    `types`: {`T`: [`float16`, `float32`], `U`: [`int8`, `float64`]}, `kernels`: {`cpu`: `f`},
    `attrs`: [{`name`: `to`, `type`: `dtype`, `binds`: `U`}],
    `inputs`: [{`name`: `sum`, `type`: `acc(T)`}, {`name`: `x`, `type`: `T`},
               {`name`: `mask`, `type`: `bool`, `optional`: true}],
    `outputs`: [{`name`: `y`, `type`: `U`, `like`: `x`}])");
  EXPECT_EQ(types_of(op, {{{float32}}, {{float16}}}, {int8}), "float16,int8");
  EXPECT_EQ(types_of(op, {{{float16}}, {{float16}}}, {int8}),
            "TypeError: Op: sum has dtype float16, expected float32");
  EXPECT_EQ(types_of(op, {{{float32}}, {{float32}}, {int_scalar}}, {int8}),
            "TypeError: Op: mask is an int scalar, expected bool");
}

TEST(InferShapes, Broadcasts) {
  const OpSchema op = elementwise(two_inputs);
  EXPECT_EQ(shapes_of(op, {of(3, 1), of(2, 1, 4)}), "[2,3,4]");
  EXPECT_EQ(shapes_of(op, {of(1), of(2, 0)}), "[2,0]");
  EXPECT_EQ(shapes_of(op, {of(), of()}), "[]");
  EXPECT_EQ(
      shapes_of(op, {of(2, 3), of(0)}),
      "ValueError: Op: b has shape [0], expected one that broadcasts with [2,3] (the shape of a)");
  EXPECT_THAT(shapes_of(op, {of(1L << 32, 1), of(1L << 31)}), HasSubstr("element count overflows"));
  EXPECT_EQ(shapes_of(op, {{Shape(16, 1)}, of()}), format_shape(Shape(16, 1)));
  EXPECT_EQ(shapes_of(op, {{Shape(17, 1)}, of()}),
            "ValueError: Op: a has rank 17, more than the limit of 16");
}

TEST(InferShapes, WithoutBroadcastingOnlyAScalarOutsideAListFits) {
  const OpSchema pair = elementwise("`broadcast`: false, " + two_inputs),
                 list = elementwise(list_input);
  EXPECT_EQ(shapes_of(pair, {of(), of(1)}),
            "ValueError: Op: b has shape [1], expected [] (the shape of a)");
  EXPECT_THAT(infer_shapes<int64_t>(pair, {{int_scalar}, {{int8}}}, {of(), of(3)}, {}).domain,
              ElementsAre(3));
  const PerArgument<InputType> types = {{int_scalar, {int8}}};
  EXPECT_THROW(infer_shapes<int64_t>(list, types, {{Shape{}, Shape{3}}}, {}), Error);
}

TEST(InferShapes, PlacesAnInputAlongAnAxis) {
  const OpSchema op = elementwise(R"(
    `attrs`: [{`name`: `format`, `type`: `string`}], `require`: [`rank(x) >= 2`],
    `inputs`: [{`name`: `x`, `type`: `T`},
               {`name`: `bias`, `type`: `T`, `along`: `1 if format == 'NCHW' else -1`}])");
  const Attrs first = {std::string("NCHW")}, last = {std::string("NHWC")};
  EXPECT_THAT(infer<int64_t>(op, {of(2, 3, 4), of(3)}, first).along, ElementsAre(-1, 1));
  EXPECT_THAT(infer<int64_t>(op, {of(2, 3, 4), of(4)}, last).along, ElementsAre(-1, 2));
  EXPECT_EQ(shapes_of(op, {of(2, 3), of(4)}, first),
            "ValueError: Op: bias has shape [4], expected [3] (axis 1 of x, shape [2,3])");
  EXPECT_THAT(shapes_of(op, {of(2, 3), of(1)}, first),
              HasSubstr("bias has shape [1], expected [3]"));
  EXPECT_THAT(shapes_of(op, {of(2, 3), of(1, 3)}, first), HasSubstr("bias has shape [1,3]"));
  EXPECT_EQ(shapes_of(op, {of(3), of(3)}, first),
            "ValueError: Op: requires rank(x) >= 2 (x has shape [3])");
}

TEST(InferShapes, Reduces) {
  const auto reduction = [](const char* axes_key) {
    return elementwise(
        fmt::format(
            "`attrs`: [{{`name`: `axis`, `type`: `int[]`}}, {{`name`: `keep`, `type`: `bool`}}],"
            "`reduce`: {{`op`: `sum`, `{}`: `axis`, `keep_dims`: `keep`}},"
            "`inputs`: [{{`name`: `x`, `type`: `T`}}]",
            axes_key),
        "reduction");
  };
  const OpSchema op = reduction("axes"), keeping = reduction("keep_axes");
  EXPECT_EQ(shapes_of(op, {of(2, 3, 4)}, {Shape{}, false}), "[]");
  EXPECT_EQ(shapes_of(op, {of(2, 3, 4)}, {Shape{0, -1, 2}, true}), "[1,3,1]");
  EXPECT_EQ(shapes_of(op, {of()}, {Shape{0, -1}, true}), "[]");
  EXPECT_THAT(shapes_of(op, {of()}, {Shape{1}, true}), HasSubstr("axis 1 is out of range"));
  EXPECT_EQ(shapes_of(op, {of(2, 3)}, {Shape{-3}, false}),
            "ValueError: Op: axis -3 is out of range for x, shape [2,3] (axis is [-3])");
  EXPECT_EQ(shapes_of(keeping, {of(2, 3, 4)}, {Shape{}, false}), "[]");
  EXPECT_THAT(infer<int64_t>(keeping, {of(2, 3, 4)}, {Shape{1}, false}).reduced,
              ElementsAre(true, false, true));
}

const char* const halving = R"(
  `inputs`: [{`name`: `w`, `type`: `T`, `shape`: [`D / 2`, 3]},
             {`name`: `x`, `type`: `T`, `shape`: [`*B`, `D`]},
             {`name`: `extra`, `type`: `T`, `shape`: [`K`, `*B`], `optional`: true}],
  `outputs`: [{`name`: `y`, `type`: `T`, `shape`: [`*B`, `D - 4`]}])";

TEST(InferShapes, BindsSymbols) {
  const OpSchema op = general(halving);
  EXPECT_EQ(shapes_of(op, {of(3, 3), of(6)}), "[2]");
  EXPECT_EQ(shapes_of(op, {of(3, 3), of(7, 0, 6), of(9, 7, 0)}), "[7,0,2]");
  EXPECT_EQ(shapes_of(op, {of(3, 3), of()}), "ValueError: Op: x has shape [], expected [*B,D]");
  EXPECT_EQ(
      shapes_of(op, {of(3, 3), of(7, 6), of(7)}),
      "ValueError: Op: extra has shape [7], expected [K,*B] with B = [7] (from x, shape [7,6])");
  EXPECT_EQ(
      shapes_of(op, {of(3, 3), of(7, 6), of(9, 8)}),
      "ValueError: Op: extra has shape [9,8], expected [K,*B] with B = [7] (from x, shape [7,6])");
  EXPECT_EQ(
      shapes_of(op, {of(4, 3), of(6)}),
      "ValueError: Op: w has shape [4,3], expected [D / 2,3], with size 3 on axis 0 (D is 6)");
  EXPECT_EQ(shapes_of(op, {of(3, 3), of(7)}),
            "ValueError: Op: in 'D / 2', 7 / 2 is not a whole number (D is 7)");
  EXPECT_THAT(shapes_of(op, {of(1, 3), of(2)}), HasSubstr("y would have the negative size -2"));
}

TEST(InferShapes, CopiesSplicesAndLeavesOpen) {
  const OpSchema op = general(R"(
    `attrs`: [{`name`: `sizes`, `type`: `int[]`}], `infer`: `g`,
    `inputs`: [{`name`: `xs`, `type`: `T`, `variadic`: true},
               {`name`: `gs`, `type`: `T`, `variadic`: true, `like`: `xs`}],
    `outputs`: [{`name`: `ys`, `type`: `T`, `variadic`: true, `like`: `xs`},
                {`name`: `a`, `type`: `T`, `shape`: [`len(xs)`, `*sizes`, `shape(xs[0])[1:]`]},
                {`name`: `b`, `type`: `T`, `shape`: [`?`, 2]}, {`name`: `c`, `type`: `T`}])");
  const Tensors list = {Shape{2, 3}, Shape{4}};
  const Attrs sizes = {Shape{8, 9}};
  EXPECT_EQ(shapes_of(op, {list, list}, sizes), "[2,3][4][2,8,9,3][?,2]open");
  EXPECT_EQ(shapes_of(op, {list, of(2, 3)}, sizes),
            "ValueError: Op: gs has 1 tensors, expected 2 (as many as xs)");
  EXPECT_EQ(shapes_of(op, {list, {list[0], Shape{5}}}, sizes),
            "ValueError: Op: gs[1] has shape [5], expected [4] (the shape of xs[1])");
  EXPECT_THAT(shapes_of(op, {list, list}, {Shape{1L << 62}}), HasSubstr("element count overflows"));
}

// A size with a formula and an example value, as hosts trace them. It cannot be made concrete.
struct Traced {
  explicit Traced(int64_t size) : Traced(size, std::to_string(size)) {}
  Traced(int64_t example, std::string text) : example(example), text(std::move(text)) {}

  Traced with(const char* sign, const Traced& other, int64_t result) const {
    return {result, "(" + text + sign + other.text + ")"};
  }
  Traced operator+(const Traced& other) const { return with("+", other, example + other.example); }
  Traced operator-(const Traced& other) const { return with("-", other, example - other.example); }
  Traced operator*(const Traced& other) const { return with("*", other, example * other.example); }
  bool operator==(const Traced& other) const { return example == other.example; }
  auto operator<=>(const Traced& other) const { return example <=> other.example; }

  int64_t example;
  std::string text;
};

Traced floor_divide(const Traced& a, const Traced& b) {
  return a.with("//", b, a.example / b.example);
}
Traced floor_modulo(const Traced& a, const Traced& b) {
  return a.with("%", b, a.example % b.example);
}
int64_t concrete(const Traced& size) { return std::stol(size.text); }
double to_real(const Traced& size) { return double(concrete(size)); }
std::string dim_text(const Traced& size) { return size.text; }

TEST(InferShapes, KeepsSymbolicSizesSymbolic) {
  using Dims = std::vector<Traced>;
  const Traced rows(5, "rows"), columns(6, "columns"), three(3);
  const auto shapes =
      infer<Traced>(general(halving), {{Dims{three, three}}, {Dims{rows, columns}}});
  EXPECT_EQ(inference::shape_text(shapes.outputs[0][0].value_or(Dims())), "[rows,(columns-4)]");
  const auto broadcast =
      infer<Traced>(elementwise(two_inputs), {{Dims{rows, Traced(1)}}, {Dims{columns}}});
  EXPECT_EQ(inference::shape_text(broadcast.domain), "[rows,columns]");
}

}  // namespace
}  // namespace opdock::test
