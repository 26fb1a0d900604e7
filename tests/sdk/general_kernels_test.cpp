// Each form of general kernel, through the runtime, against values worked out by hand.
#include "tests/sdk/test_plugins.hpp"

namespace opdock::sdk_test {
namespace {

using GeneralKernels = WithTestPlugins;
using Lists = std::vector<Values>;
using enum DType;

TEST_F(GeneralKernels, GetStoredTypesAndOptionalInputs) {
  for (const DType dtype : {float16, float32, float64}) {
    const Tensor x = tensor({1, 2, 3, 1}, {2, 1, 2}, dtype), weight = row({1, 2}, dtype);
    const Tensor bias = row({10, 20}, dtype), ones = tensor({1, 1, 1, 1}, {2, 1, 2}, dtype);
    const Tensors outputs = call_all(find_op("RowScale"), {x, weight});
    EXPECT_EQ(values_of(outputs), (Lists{{3, 12, 12, 8}, {3, 4}}));
    EXPECT_EQ(outputs[1].dtype(), compute_dtype(dtype));
    EXPECT_EQ(values_of(call("RowScale", {x, weight, bias}, {{"gain", 2.0}})),
              (Values{16, 44, 34, 36}));
    EXPECT_EQ(gradients("RowScale", {x, weight, bias}, ones),
              (Lists{{8, 11, 9, 13}, {15, 10}, {2, 2}}));
    EXPECT_EQ(gradients("RowScale", {x, weight}, ones), (Lists{{8, 11, 9, 13}, {15, 10}}));
  }
}

TEST_F(GeneralKernels, SkipGradientsThatNobodyNeeds) {
  const auto forward = [](std::span<const Tensor> in) {
    return Tensors{call("RowScale", {tensor({1, 2, 3, 1}, {2, 2}), in[0]})};
  };
  EXPECT_EQ(values_of(grad(forward, Tensors{row({1, 2})})), (Lists{{15, 10}}));
}

TEST_F(GeneralKernels, LoopInParallel) {
  Values x(100'000), swapped(x.size());
  for (size_t at = 0; at < x.size(); ++at) x[at] = swapped[at ^ 1] = double(at);
  EXPECT_EQ(values_of(call("SwapPairs", {row(x)})), swapped);
  EXPECT_EQ(gradients("SwapPairs", {row({0, 0})}, row({1, 2})), (Lists{{2, 1}}));
  EXPECT_EQ(shape_of(call("SwapPairs", {tensor({}, {0, 2})})), (Shape{0, 2}));
  EXPECT_THAT([] { call("SwapPairs", {row({1})}); }, Fails(ErrorKind::value, "D % 2 == 0"));
}

TEST_F(GeneralKernels, GetDenseCopiesOfViews) {
  const Tensor transposed = row({1, 2, 3, 4}).view({2, 2}, {1, 2});
  EXPECT_EQ(values_of(call("SwapPairs", {transposed})), (Values{3, 1, 4, 2}));
}

TEST_F(GeneralKernels, GetACotangentPerOutput) {
  const Op& op = find_op("Halves");
  const Tensors x = {row({1, 2, 3, 4})};
  EXPECT_EQ(values_of(call_all(op, {x[0]})), (Lists{{1, 2}, {3, 4}}));
  const auto back = [&](std::span<const Tensor> in) { return Tensors{call_all(op, {in[0]})[1]}; };
  EXPECT_EQ(values_of(grad(back, x, Tensors{row({5, 6})})), (Lists{{0, 0, 5, 6}}));
}

TEST_F(GeneralKernels, DecideSizes) {
  const Op& op = find_op("Positives");
  const Tensors outputs = call_all(op, {row({-1, 5, 0, 7}, int32)});
  EXPECT_EQ(values_of(outputs), (Lists{{5, 7}, {1, 3}}));
  EXPECT_EQ(shape_of(outputs[1]), (Shape{2, 1}));
  EXPECT_EQ(shape_of(call_all(op, {row({-1})})[0]), (Shape{0}));
  const auto kept = [&](std::span<const Tensor> in) { return Tensors{call_all(op, {in[0]})[0]}; };
  EXPECT_EQ(values_of(grad(kept, Tensors{row({-1, 5, 0, 7})}, Tensors{row({2, 3})})),
            (Lists{{0, 2, 0, 3}}));
}

TEST_F(GeneralKernels, TakeAndGiveLists) {
  const Op& op = find_op("ScaleEach");
  const Attrs attrs(op, {{"factors", Values{2, 3}}});
  const Tensors xs = {row({1, 2}), row({5}), row({7})};
  const auto forward = [&](std::span<const Tensor> in) { return call_all(op, {in}, attrs); };
  const Tensors ys = forward(xs);
  EXPECT_EQ(values_of(ys), (Lists{{2, 4}, {15}, {7}}));
  EXPECT_EQ(values_of(grad(forward, xs)), (Lists{{2, 2}, {3}, {1}}));
  EXPECT_EQ(values_of(vjp(op, {xs}, attrs, ys, xs, {false, true, false})), (Lists{{}, {15}, {}}));
}

TEST_F(GeneralKernels, WriteInPlace) {
  const Tensor whole = row({10, 20, 30}), steps = tensor({4}, {}, int64);
  const Tensors weights = {whole.view({2}, {2}), row({1})}, slopes = {row({2, 4}), row({6})};
  EXPECT_TRUE(call_all(find_op("Descend"), {weights, slopes, steps}).empty());
  EXPECT_EQ(values_of({whole, weights[1], steps}), (Lists{{9, 20, 28}, {-2}, {5}}));
}

TEST_F(GeneralKernels, TakeEveryTypeOfAttribute) {
  EXPECT_EQ(values_of(call("Describe", {})), (Values{3, 1, 4, 9, 16}));
  EXPECT_EQ(values_of(call("Describe", {},
                           {{"count", int64_t{-1} << 40},
                            {"flag", false},
                            {"text", std::string("a\0b", 3)},
                            {"sizes", Shape{}},
                            {"kind", float64}})),
            (Values{-0x1p40, 0, 3, 0, 64}));
}

TEST_F(GeneralKernels, ShareAStateBetweenForwardAndBackward) {
  const auto count = [](int64_t start, DType dtype = float32) {
    return values_of(call("CountCalls", {row({1}, dtype)}, {{"start", start}}))[0];
  };
  EXPECT_EQ(count(10), 11);
  EXPECT_EQ(count(20), 21);
  EXPECT_EQ(count(10, float64), 11);
  EXPECT_EQ(gradients("CountCalls", {row({1})}, row({1}), {{"start", int64_t{10}}}), (Lists{{13}}));
  EXPECT_EQ(count(10), 14);
  EXPECT_THAT([&] { count(-1); }, Fails(ErrorKind::value, "cannot start below zero"));
}

TEST_F(GeneralKernels, GetShapesFromAnInferFunction) {
  const Tensors vectors = {row({1, 2}), row({}), row({3})};
  EXPECT_EQ(values_of(call("Join", {vectors})), (Values{1, 2, 3}));
  const Tensors others = {tensor({1, 2, 3, 4}, {2, 2}), tensor({5}, {})};
  EXPECT_THAT([&] { call("Join", {others}); }, Fails(ErrorKind::value, "only vectors"));
  const Tensors flat = call_all(find_op("FlattenEach"), {others});
  EXPECT_EQ(shape_of(flat[0]), (Shape{4}));
  EXPECT_EQ(shape_of(flat[1]), (Shape{1}));
  EXPECT_EQ(values_of(flat), (Lists{{1, 2, 3, 4}, {5}}));
}

TEST_F(GeneralKernels, AreNotNeededForAView) {
  const Tensor x = tensor({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor flipped = call("Flip", {x});
  EXPECT_EQ(flipped.data(), static_cast<float*>(x.data()) + 2);
  EXPECT_EQ(values_of(flipped), (Values{3, 2, 1, 6, 5, 4}));
  EXPECT_EQ(values_of(call("Flip", {flipped}, {{"axis", int64_t{0}}})), (Values{6, 5, 4, 3, 2, 1}));
  EXPECT_EQ(gradients("Flip", {x}, x), (Lists{{3, 2, 1, 6, 5, 4}}));
  EXPECT_THAT(
      [&] {
        call("Flip", {x}, {{"axis", int64_t{2}}});
      },
      Fails(ErrorKind::value, "axis 2 is out of range for a tensor of rank 2"));
}

TEST_F(GeneralKernels, ReportWhateverTheyThrow) {
  const std::vector<std::tuple<std::string, ErrorKind, std::string>> cases = {
      {"runtime_error", ErrorKind::runtime, "Fail: the kernel gave up"},
      {"invalid_argument", ErrorKind::value, "the kernel dislikes x"},
      {"bad_alloc", ErrorKind::out_of_memory, "bad_alloc"},
      {"type_error", ErrorKind::type, "the kernel chose a kind"},
      {"text", ErrorKind::runtime, "a bare text"},
      {"other", ErrorKind::runtime, "not a std::exception"},
      {"axis", ErrorKind::value, "axis 1 is out of range"},
      {"symbol", ErrorKind::runtime, "Missing"},
      {"workspace", ErrorKind::out_of_memory, "workspace"}};
  for (const auto& [how, kind, text] : cases) {
    for (const bool in_loop : {false, true}) {
      const std::vector<NamedAttr> attrs = {{"how", how}, {"in_loop", in_loop}};
      const Op& op = find_op("Fail");
      EXPECT_THAT([&] { call(op, {row({1})}, Attrs(op, attrs)); }, Fails(kind, text)) << how;
      EXPECT_EQ(values_of(call(op, {row({1})})), (Values{1}));
    }
  }
}

TEST_F(GeneralKernels, CannotLeaveAnOutputUndefined) {
  EXPECT_THAT([] { call("ForgetToAllocate", {row({1})}); }, Fails(ErrorKind::runtime, "allocate"));
  const auto layout = [](const char* how) {
    return [=] { call("BadLayout", {row({1, 2})}, {{"how", std::string(how)}}); };
  };
  EXPECT_THAT(layout("nothing"), Fails(ErrorKind::runtime, "set no shape for y"));
  EXPECT_THAT(layout("rank"), Fails(ErrorKind::value, "at most 16 axes"));
  EXPECT_THAT(layout("strides"), Fails(ErrorKind::value, "1 strides for a shape of rank 2"));
  EXPECT_THAT(layout("outside"), Fails(ErrorKind::value, "BadLayout"));
}

}  // namespace
}  // namespace opdock::sdk_test
