// Each form of element function, through the runtime, against values worked out by hand.
#include <cmath>

#include "tests/sdk/test_plugins.hpp"

namespace opdock::sdk_test {
namespace {

using ElementFunctions = WithTestPlugins;
using Lists = std::vector<Values>;
using enum DType;

TEST_F(ElementFunctions, TakeAFloatAttributeAndBroadcast) {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const Tensor x = tensor({1, 2, 3, 4}, {2, 2}, dtype), y = row({10, 20}, dtype);
    const Tensor z = call("Axpy", {x, y}, {{"alpha", 0.5}});
    EXPECT_EQ(z.dtype(), dtype);
    EXPECT_EQ(values_of(z), (Values{10.5, 21, 11.5, 22}));
    EXPECT_EQ(gradients("Axpy", {x, y}, x, {{"alpha", 3.0}}), (Lists{{3, 6, 9, 12}, {4, 6}}));
  }
}

TEST_F(ElementFunctions, GetAFloatAttributeInTheComputeType) {
  const auto scale = [](DType dtype, double x, double alpha) {
    return values_of(call("Axpy", {row({x}, dtype), row({0}, dtype)}, {{"alpha", alpha}}))[0];
  };
  EXPECT_EQ(scale(float64, 9, 0.1), 9 * 0.1);
  EXPECT_EQ(scale(float32, 9, 0.1), 9 * 0.1F);      // one step above float(9 * 0.1)
  EXPECT_EQ(scale(float16, 0x1p-10, 102400), 100);  // float16 cannot hold the attribute
}

TEST_F(ElementFunctions, ReturnTuples) {
  const Op& op = find_op("SumAndProduct");
  EXPECT_EQ(values_of(call_all(op, {row({100, 3}, int8), row({100, -4}, int8)})),
            (Lists{{-56, -1}, {16, -12}}));
  for (const DType dtype : {float16, float32, float64}) {
    const auto forward = [&](std::span<const Tensor> in) { return call_all(op, {in[0], in[1]}); };
    const Tensors inputs = {row({2, 3}, dtype), row({5, 7}, dtype)};
    EXPECT_EQ(values_of(forward(inputs)), (Lists{{7, 10}, {10, 21}}));
    EXPECT_EQ(values_of(grad(forward, inputs, Tensors{row({1, 2}, dtype), row({10, 20}, dtype)})),
              (Lists{{51, 142}, {21, 62}}));
  }
}

TEST_F(ElementFunctions, SaveAHiddenOutput) {
  const Tensor x = row({2, -3}, float16);
  const Tensors outputs = call_all(find_op("Cube"), {x});
  EXPECT_EQ(values_of(outputs), (Lists{{8, -27}, {4, 9}}));
  EXPECT_EQ(outputs[1].dtype(), float32);
  EXPECT_EQ(gradients("Cube", {x}, row({1, 2}, float16)), (Lists{{12, 54}}));
}

TEST_F(ElementFunctions, RoundAWiderResultOnce) {
  // Just past a tie. Rounding to float first would land on the tie, and then go to even.
  const auto nudged = [](DType dtype, double step) {
    return values_of(call("Nudge", {row({1}, dtype)}, {{"step", step}}))[0];
  };
  EXPECT_EQ(nudged(float16, 0x1p-11 + 0x1p-40), 1 + 0x1p-10);
  EXPECT_EQ(nudged(bfloat16, 0x1p-8 + 0x1p-40), 1 + 0x1p-7);
  EXPECT_EQ(nudged(float16, 0x1p-11), 1);
  EXPECT_EQ(nudged(float32, 0x1p-40), 1);
}

TEST_F(ElementFunctions, TakeATypeFromAnAttribute) {
  const Tensor x = row({1.5, -2.5, 300}, float64);
  const Tensor small = call("Quantize", {x}, {{"to", int8}});
  EXPECT_EQ(small.dtype(), int8);
  EXPECT_EQ(values_of(small), (Values{2, -2, 127}));
  EXPECT_EQ(gradients("Quantize", {x}, row({1, 2, 3})), (Lists{{1, 2, 3}}));
}

TEST_F(ElementFunctions, NeedNotBeTemplates) {
  const Tensor keep = row({1, 0, 1}, bool_), fill = row({9});
  const auto forward = [&](std::span<const Tensor> in) {
    return Tensors{call("Masked", {in[0], keep, fill})};
  };
  const Tensors x = {row({1, 2, 3})};
  EXPECT_EQ(values_of(forward(x)), (Lists{{1, 9, 3}}));
  EXPECT_EQ(values_of(grad(forward, x)), (Lists{{1, 0, 1}}));
  EXPECT_EQ(values_of(call("DigitCount", {row({0, -42, 1e15}, int64)})), (Values{1, 2, 16}));
}

TEST_F(ElementFunctions, FoldAListAndRoundAtTheEnd) {
  const Tensors xs = {row({2048}, float16), row({1}, float16), row({1}, float16)};
  EXPECT_EQ(values_of(call("Total", {xs})), (Values{2050}));
  const auto forward = [](std::span<const Tensor> in) { return Tensors{call("Total", {in})}; };
  EXPECT_EQ(values_of(grad(forward, xs)), (Lists{{1}, {1}, {1}}));
}

TEST_F(ElementFunctions, MayLeaveOutAttributesOfShapes) {
  const Tensor x = tensor({1, 2, 3, 4}, {2, 2}), scale = row({10, 100});
  EXPECT_EQ(values_of(call("ChannelScale", {x, scale})), (Values{10, 200, 30, 400}));
  EXPECT_EQ(gradients("ChannelScale", {x, scale}, x, {{"axis", int64_t{0}}}),
            (Lists{{10, 20, 300, 400}, {5, 25}}));
}

TEST_F(ElementFunctions, TakeEveryTypeOfAttribute) {
  const auto run = [](const char* finish) {
    return values_of(call("Polynomial", {row({0, 2})},
                          {{"coefficients", Values{1, 0, -8}},
                           {"offsets", {1, 4}},
                           {"times", int64_t{3}},
                           {"negate", true},
                           {"finish", std::string(finish)}}));
  };
  EXPECT_EQ(run("none"), (Values{9, -3}));
  EXPECT_EQ(run("abs"), (Values{9, 3}));
  EXPECT_EQ(values_of(call("Polynomial", {row({2})})), (Values{2.5}));
}

TEST_F(ElementFunctions, MapTheInputsOfAReduction) {
  const Tensor a = tensor({1, 2, 3, 4}, {2, 2}), b = row({10, 100});
  EXPECT_EQ(values_of(call("Dot", {a, b})), (Values{640}));
  const Tensor rows = call("Dot", {a, b}, {{"axis", {1}}, {"keep_dims", true}});
  EXPECT_EQ(shape_of(rows), (Shape{2, 1}));
  EXPECT_EQ(values_of(rows), (Values{210, 430}));
  EXPECT_EQ(gradients("Dot", {a, b}, row({1, 2}), {{"axis", {1}}}),
            (Lists{{10, 100, 20, 200}, {7, 10}}));
  EXPECT_EQ(values_of(call("ColumnProduct", {a.to(int32)})), (Values{3, 8}));
}

TEST_F(ElementFunctions, AreNotNeededBesideAFormula) {
  const Tensor x = row({std::log(3.0)}, float64);
  EXPECT_DOUBLE_EQ(values_of(call("Swish", {x}))[0], 0.75 * std::log(3.0));
  EXPECT_DOUBLE_EQ(gradients("Swish", {x}, row({1}, float64))[0][0], 0.75 + 0.1875 * std::log(3.0));
}

TEST_F(ElementFunctions, MayThrow) {
  for (const size_t count : {3, 1 << 20}) {
    Values x(count, 1);
    EXPECT_EQ(values_of(call("RefuseNegative", {row(x)})), x);
    x.back() = -1;
    EXPECT_THAT([&] { call("RefuseNegative", {row(x)}); },
                Fails(ErrorKind::value, "x is negative"));
  }
}

}  // namespace
}  // namespace opdock::sdk_test
