#include "tests/cuda/on_card.hpp"

namespace opdock {
namespace {

using Reduction = OnStream;

struct Layout {
  Shape shape, axes;
};

/// Along and across memory, with one pass and two, in whole vectors and ragged ones.
const std::vector<Layout> layouts = {
    {{}, {}},
    {{5}, {0}},
    {{20011}, {0}},
    {{300, 3}, {1}},
    {{70, 16}, {1}},
    {{9, 200}, {1}},
    {{5, 1001}, {1}},
    {{2, 18000}, {1}},
    {{2, 700}, {0}},
    {{13, 10}, {0}},
    {{300, 64}, {0}},
    {{70, 300}, {0}},
    {{100, 35}, {0}},
    {{9001, 3}, {0}},
    {{40, 4, 4}, {1}},
    {{3, 601, 5}, {1}},
    {{3, 90, 24}, {1}},
    {{4, 3, 32, 40}, {0, 2, 3}},
    {{5, 3, 9, 9}, {0, 2, 3}},
    {{66, 8, 7, 7}, {0, 2, 3}},
    {{260, 3, 3, 3}, {0, 2, 3}},
    {{2, 65, 3, 4}, {1, 3}},
    {{2, 3, 4, 5, 6}, {0, 2, 4}},
    {{7, 1}, {1}},
    {{0, 3}, {0}},
    {{0, 3}, {1}},
    {{2, 0, 3}, {0, 1}},
};

std::string describe(const Layout& layout) {
  return testing::PrintToString(layout.shape) + " over " + testing::PrintToString(layout.axes);
}

Tensor reduce(const char* op, const Tensor& x, const Shape& axes) {
  return call(op, {x}, {{"axis", AttrValue(axes)}});
}

TEST_F(Reduction, SumsEveryLayout) {
  for (const DType dtype : {DType::float32, DType::float16, DType::int8}) {
    for (const Layout& layout : layouts) {
      SCOPED_TRACE(std::string(name_of(dtype)) + describe(layout));
      expect_as_on_cpu([&](Inputs in) { return Tensors{sum(in[0], layout.axes)}; },
                       {whole_numbers(layout.shape, dtype)});
    }
  }
}

TEST_F(Reduction, SumsRandomLayouts) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 150; ++trial) {
    Layout layout;
    do {
      layout = {};
      for (int64_t axis = 0; axis < 4; ++axis) {
        layout.shape.push_back(1 + int64_t(random() % (1 << random() % 10)));
        if (random() % 2) layout.axes.push_back(axis);
      }
    } while (element_count(layout.shape) > 10000);
    SCOPED_TRACE(describe(layout));
    expect_as_on_cpu([&](Inputs in) { return Tensors{sum(in[0], layout.axes)}; },
                     {whole_numbers(layout.shape)});
  }
}

TEST_F(Reduction, GivesTheSameBitsForAnyAlignmentStridesOrFusion) {
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  for (const Layout& layout :
       {Layout{{9001}, {0}}, Layout{{3001, 3}, {0}}, Layout{{200, 40}, {0}}}) {
    SCOPED_TRACE(describe(layout));
    const int64_t count = element_count(layout.shape);
    std::vector<double> values(count);
    for (double& value : values) value = normal(random);
    const Tensor x = Tensor::from(values, layout.shape, card), squares = square(x);
    const std::vector<double> expected = sum(squares, layout.axes).to_vector<double>();

    const Tensor memory = Tensor::empty({2 * count}, DType::float64, card);
    Shape spaced = row_major_strides(layout.shape);
    for (int64_t& stride : spaced) stride *= 2;
    for (const Tensor& view : {shifted(memory, layout.shape), memory.view(layout.shape, spaced)}) {
      view.copy_from(squares);
      EXPECT_EQ(sum(view, layout.axes).to_vector<double>(), expected);
    }

    const Tensors fused = jit([&](Inputs in) {
      const Tensor y = square(in[0]);
      return Tensors{sum(y, layout.axes), y};
    })(Tensors{x});
    EXPECT_EQ(fused[0].to_vector<double>(), expected);
    EXPECT_EQ(fused[1].to_vector<double>(), squares.to_vector<double>());
  }
}

TEST_F(Reduction, SumsTheGradientOfABroadcastInput) {
  const Function product = [](Inputs in) { return Tensors{square(in[0] * in[1])}; };
  const Function gradient = jit([&](Inputs in) { return grad(product, in); });
  expect_as_on_cpu(gradient, {whole_numbers({300, 16}), whole_numbers({16})});
  expect_as_on_cpu(gradient, {whole_numbers({1001, 3}), whole_numbers({3})});
}

TEST_F(Reduction, SumsABiasGradient) {
  const auto ones = [](const Shape& shape) {
    return Tensor::full(shape, Tensor::scalar(1), DType::float32, card);
  };
  EXPECT_THAT(call("BiasAddGrad", {ones({2, 3})}), holds({2, 2, 2}));
  EXPECT_THAT(call("BiasAddGrad", {ones({2, 3, 4, 4})}), holds({32, 32, 32}));
}

TEST_F(Reduction, StaysAccurateOnALongAxis) {
  const int64_t count = is_stand_in() ? 1 << 18 : 1 << 26;
  const Tensor x = Tensor::full({count}, Tensor::scalar(0.1), DType::float32, card);
  EXPECT_NEAR(sum(x).to_vector<double>()[0] / (0.1 * double(count)), 1, 1e-6);
  // A float16 accumulator would stop at 2048.
  EXPECT_THAT(sum(Tensor::full({60000}, Tensor::scalar(1), DType::float16, card)), holds({60000}));
}

TEST_F(Reduction, PassesNanOnFromAnyPlace) {
  for (const size_t place : {0, 1, 4000, 9000}) {
    std::vector<float> values(9001, 1);
    values[place] = NAN;
    EXPECT_THAT(reduce("ReduceMax", floats(values), {}), holds({NAN}));
    EXPECT_THAT(call("Least", {floats(values)}), holds({NAN}));
  }
}

TEST_F(Reduction, HasEveryOperation) {
  const Tensor x = Tensor::from<float>({-1, -2, -6, 3, 4, 8}, {2, 3}, card);
  EXPECT_THAT(reduce("ReduceMean", x, {1}), holds({-3, 5}));
  EXPECT_THAT(reduce("ReduceMax", x, {1}), holds({-1, 8}));
  EXPECT_THAT(call("Least", {x}), holds({-6, 3}));
  EXPECT_THAT(call("Product", {x}), holds({-12, 96}));
  EXPECT_THAT(call("Product", {Tensor::from<int32_t>({65536, 65537}, {2}, card)}), holds({65536}));
}

TEST_F(Reduction, GivesTheIdentityOverNoElements) {
  const auto none = [](DType dtype) { return Tensor::empty({1, 0}, dtype, card); };
  EXPECT_THAT(reduce("ReduceMean", none(DType::float32), {1}), holds({NAN}));
  EXPECT_THAT(reduce("ReduceMax", none(DType::float32), {1}), holds({-INFINITY}));
  EXPECT_THAT(reduce("ReduceMax", none(DType::int64), {1}), holds({double(INT64_MIN)}));
  EXPECT_THAT(call("Least", {none(DType::int8)}), holds({127}));
  EXPECT_THAT(call("Product", {none(DType::float32)}), holds({1}));
}

}  // namespace
}  // namespace opdock
