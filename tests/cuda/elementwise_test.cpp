#include <numeric>

#include "tests/cuda/on_card.hpp"

namespace opdock {
namespace {

using Elementwise = OnStream;

Tensors square_of(Inputs in) { return {square(in[0])}; }

Tensor counting(int count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return floats(values);
}

TEST_F(Elementwise, RunsAPluginsOpForwardAndBackward) {
  const Tensors x = {floats({1, 4, 9})};
  const Function function = [](Inputs in) { return Tensors{call("CusSquare", {in[0]})}; };
  EXPECT_THAT(function(x)[0], holds({1, 16, 81}));
  EXPECT_THAT(grad(function, x)[0], holds({2, 8, 18}));
}

TEST_F(Elementwise, HandlesEveryTail) {
  for (const DType dtype : {DType::int8, DType::int64, DType::bfloat16, DType::float32}) {
    for (const int64_t count : {0, 1, 3, 4, 7, 8, 17, 1023, 1024, 1025, 4099}) {
      SCOPED_TRACE(testing::Message() << name_of(dtype) << " " << count);
      expect_as_on_cpu(square_of, {whole_numbers({count}, dtype)});
    }
  }
  expect_as_on_cpu(square_of, {whole_numbers({})});
}

TEST_F(Elementwise, ReadsAndWritesMisalignedViews) {
  EXPECT_THAT(square(shifted(counting(9), {8})), holds({1, 4, 9, 16, 25, 36, 49, 64}));

  const Tensor memory = counting(11), x = counting(9);
  Tensors output = {shifted(memory, {9})};
  run_into(find_op("Square"), {x}, {}, output);
  EXPECT_THAT(memory, holds({0, 0, 1, 4, 9, 16, 25, 36, 49, 64, 10}));
}

TEST_F(Elementwise, WorksInPlace) {
  Tensors x = {counting(6)};
  run_into(find_op("Square"), {x[0]}, {}, x);
  EXPECT_THAT(x[0], holds({0, 1, 4, 9, 16, 25}));
}

TEST_F(Elementwise, ReadsAViewWithSwappedAxes) {
  EXPECT_THAT(square(counting(8).view({2, 2, 2}, {2, 4, 1})), holds({0, 1, 16, 25, 4, 9, 36, 49}));
}

TEST_F(Elementwise, CopiesFromAndToAnyStrides) {
  struct View {
    Shape shape, strides;
    int64_t offset = 0;
  };
  const std::vector<View> views = {
      {{20, 16}, {24, 1}},    {{20, 16}, {18, 1}},         {{20, 16}, {24, 1}, 2},
      {{20, 15}, {16, 1}},    {{20, 16}, {-16, 1}, 400},   {{301}, {3}},
      {{301}, {-1}, 300},     {{7, 12}, {1, 7}},           {{70, 44}, {1, 70}},
      {{33, 37}, {1, 33}, 1}, {{3, 40, 36}, {1500, 1, 40}}};
  for (const View& view : views) {
    SCOPED_TRACE(testing::PrintToString(view.shape) + testing::PrintToString(view.strides));
    const auto copy_both_ways = [&](Inputs in) {
      const Tensor target = in[0].clone();
      target.view(view.shape, view.strides, view.offset).copy_from(in[1]);
      return Tensors{in[0].view(view.shape, view.strides, view.offset).clone(), target};
    };
    expect_as_on_cpu(copy_both_ways, {whole_numbers({4600}), whole_numbers(view.shape)});
  }
}

TEST_F(Elementwise, Broadcasts) {
  const std::vector<std::pair<Shape, Shape>> shapes = {
      {{37, 64}, {64}},          {{501, 3}, {3}}, {{37, 64}, {37, 1}}, {{37, 5}, {37, 1}},
      {{3, 5, 7, 7}, {5, 1, 1}}, {{100}, {}},     {{9, 1}, {1, 12}}};
  for (const auto& [a, b] : shapes) {
    SCOPED_TRACE(testing::PrintToString(a) + testing::PrintToString(b));
    expect_as_on_cpu(
        [](Inputs in) {
          return Tensors{call("SquaredDifference", {in[0], in[1]})};
        },
        {whole_numbers(a), whole_numbers(b)});
  }
}

TEST_F(Elementwise, MixesDtypes) {
  const auto mix = [](Inputs in) {
    const Tensor sum = in[0] + in[1], less = call("Less", {sum, in[2]});
    return Tensors{less, sum, call("Select", {less, in[2], Tensor::scalar(0.25)})};
  };
  expect_as_on_cpu(jit(mix),
                   {whole_numbers({9, 20}, DType::int16), whole_numbers({20}, DType::float16),
                    whole_numbers({9, 20}, DType::float64)});
}

TEST_F(Elementwise, RoundsHalvesAsTheCpuDoes) {
  std::vector<uint16_t> every(1 << 16);
  std::iota(every.begin(), every.end(), 0);
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    expect_as_on_cpu(square_of, {Tensor::from_host(every.data(), {1 << 16}, dtype)});
  }
}

TEST_F(Elementwise, KeepsAScalarInTheComputeType) {
  const Tensor x = floats({0.001F}, {}).to(DType::float16).to(card);
  EXPECT_NEAR((x * Tensor::scalar(1e5)).to_vector<float>()[0], 100, 0.1);
  EXPECT_THAT(Tensor::full({3}, Tensor::scalar(2.5), DType::float16, card), holds({2.5, 2.5, 2.5}));
}

TEST_F(Elementwise, DividesIntegersWithoutATrap) {
  const Tensor a = Tensor::from<int32_t>({6, 1, INT32_MIN}, {3}, card);
  const Tensor b = Tensor::from<int32_t>({3, 0, -1}, {3}, card);
  EXPECT_THAT(a / b, holds({2, INT32_MAX, INT32_MIN}));
}

TEST_F(Elementwise, FusesWithoutContractingOrSkippingARounding) {
  const Function function = jit([](Inputs in) {
    return Tensors{call("AddN", {Tensors{square(in[0]), in[1]}})};
  });
  EXPECT_THAT(function(Tensors{floats({4097}), floats({-16785408})})[0], holds({0}));
  const auto half = [](float value) { return floats({value}, {}).to(DType::float16).to(card); };
  EXPECT_THAT(function(Tensors{half(47), half(-2208)})[0], holds({0}));
}

TEST_F(Elementwise, FusesFunctionsOfOneNameFromSeveralPlugins) {
  const Function function =
      jit([](Inputs in) { return Tensors{call("Cube", {call("CusSquare", {square(in[0])})})}; });
  EXPECT_THAT(function(Tensors{floats({1, 2})})[0], holds({1, 4096}));
}

TEST_F(Elementwise, RunsTheChainAndItsGradient) {
  const Tensor eighth = Tensor::scalar(0.125);
  const Tensors inputs = {whole_numbers({1027}) * eighth, whole_numbers({1027}) * eighth};
  const Tensors on_card = {inputs[0].to(card), inputs[1].to(card)};
  for (const Function& function :
       {Function(chain), Function([](Inputs in) { return grad(chain, in); })}) {
    const Tensors fused = jit(function)(on_card), eager = function(on_card), cpu = function(inputs);
    for (size_t i = 0; i < fused.size(); ++i) {
      EXPECT_EQ(fused[i].to_vector<float>(), eager[i].to_vector<float>());
      // The card has a tanh of its own.
      EXPECT_THAT(fused[i].to_vector<float>(),
                  testing::Pointwise(testing::FloatNear(1e-5F), cpu[i].to_vector<float>()));
    }
  }
}

TEST_F(Elementwise, PassesEveryKindOfAttribute) {
  const Op& op = find_op("WithAttrs");
  const std::vector<Attrs> cases = {
      {},
      {op, {{"scale", 0.5}, {"shift", int64_t{1} << 40}, {"negate", true}}},
      {op, {{"weights", std::vector{0.5, 2.0}}, {"offsets", {7, -3, 1}}}},
      {op, {{"text", std::string("\"); é\\\n%s ?\?/")}}},
      // More than a launch can carry.
      {op, {{"weights", std::vector<double>(700, 0.25)}, {"offsets", {5}}}},
      {}};
  for (const Attrs& attrs : cases) {
    expect_as_on_cpu([&](Inputs in) { return call_all(op, {in[0]}, attrs); },
                     {whole_numbers({21})});
  }
}

TEST_F(Elementwise, AddsAListOfManyTensors) {
  Tensors inputs;
  for (int i = 0; i < 130; ++i) inputs.push_back(whole_numbers({19}, DType::float16));
  expect_as_on_cpu([](Inputs in) { return Tensors{call("AddN", {in})}; }, inputs);
}

TEST_F(Elementwise, ReachesElementsPastA32BitOffset) {
  constexpr int64_t far = (int64_t{1} << 31) + 16;
  const Tensor view = Tensor::empty({2 * far + 5}, DType::int8, card).view({3, 5}, {far, 1});
  const Tensor values = whole_numbers({3, 5}, DType::int8);
  view.copy_from(values.to(card));
  EXPECT_THAT(square(view), holds(square(values).to_vector<double>()));
  EXPECT_THAT(sum(view, {0}), holds(sum(values, {0}).to_vector<double>()));
  EXPECT_THAT(sum(view, {1}), holds(sum(values, {1}).to_vector<double>()));
}

TEST_F(Elementwise, CountsPast32Bits) {
  if (is_stand_in()) GTEST_SKIP() << "2^31 elements would take the stand-in minutes";
  constexpr int64_t last = int64_t{1} << 31;
  const Tensor x = Tensor::full({last + 1}, Tensor::scalar(2), DType::float16, card);
  x.view({1}, {1}, last).copy_from(floats({3}).to(DType::float16));
  const Tensor y = square(x);
  EXPECT_THAT(y.view({3}, {1}, last - 2), holds({4, 4, 9}));
  const Tensor others = call("NotEqual", {y, Tensor::scalar(4)}).to(DType::uint8);
  EXPECT_THAT(sum(others), holds({1}));
}

}  // namespace
}  // namespace opdock
