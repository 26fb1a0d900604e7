#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "tests/runtime/support.hpp"

namespace opdock::test {
namespace {

TEST(Call, ByNameAndByHandle) {
  const Tensor x = floats({1, 4, 9});
  EXPECT_EQ(values(call("CusSquare", {x})), (Floats{1, 16, 81}));
  EXPECT_EQ(values(call(find_op("cus_square::CusSquare"), {x})), (Floats{1, 16, 81}));
}

TEST(Call, ReadsAnyView) {
  const Tensor x = counting({8});
  EXPECT_EQ(values(call("Square", {x.view({2, 2, 2}, {2, 4, 1})})),
            (Floats{0, 1, 16, 25, 4, 9, 36, 49}));
  EXPECT_EQ(values(call("Square", {x.view({3}, {-2}, 7)})), (Floats{49, 25, 9}));
  EXPECT_EQ(values(call("Square", {x.view({2, 2}, {0, 1}, 2)})), (Floats{4, 9, 4, 9}));
  EXPECT_ERROR(x.view({3}, {4}), "value: .*reaches outside");
}

TEST(Call, KeepsTheOrderOfTransposedInputs) {
  const Tensor y = call("Neg", {counting({6}).view({3, 2}, {1, 3})});
  EXPECT_EQ(y.strides()[0], 1);
  EXPECT_EQ(values(y), (Floats{0, -3, -1, -4, -2, -5}));
}

TEST(Call, WritesIntoAStridedOutput) {
  const Tensor memory = counting({6});
  Tensor every_other = memory.view({3}, {2});
  run_into(find_op("Square"), {floats({5, 6, 7})}, {}, {&every_other, 1});
  EXPECT_EQ(values(memory), (Floats{25, 1, 36, 3, 49, 5}));
  Tensor column = memory.view({2}, {3}, 1);
  const Op& sum = find_op("ReduceSum");
  run_into(sum, {counting({3, 2})}, Attrs(sum, {{"axis", {0}}}), {&column, 1});
  EXPECT_EQ(values(memory), (Floats{25, 6, 36, 3, 9, 5}));
}

TEST(Call, AnOutputMayOverlapAnInput) {
  Tensor x = counting({5000});
  Floats expected = values(x);
  for (size_t index = 4999; index > 0; --index) expected[index] = -expected[index - 1];
  Tensor shifted = x.view({4999}, {1}, 1);
  run_into(find_op("Neg"), {x.view({4999}, {1})}, {}, {&shifted, 1});
  EXPECT_EQ(values(x), expected);

  Tensor same = floats({1, 2, 3});
  run_into(find_op("SquaredDifference"), {same, same.view({}, {})}, {}, {&same, 1});
  EXPECT_EQ(values(same), (Floats{0, 1, 4}));
  run_into(find_op("AddN"), {Tensors{same, same, same}}, {}, {&same, 1});
  EXPECT_EQ(values(same), (Floats{0, 3, 12}));
}

TEST(Call, RefusesAnOutputThatCannotTakeTheResult) {
  const Tensor x = floats({1, 2, 3});
  Floats memory{7, 7, 7};
  const auto into = [&](Tensor output) { run_into(find_op("Square"), {x}, {}, {&output, 1}); };
  EXPECT_ERROR(into(floats({0, 0})), "value: Square: .*shape \\[2\\], expected \\[3\\]");
  EXPECT_ERROR(into(doubles({0, 0, 0})), "type: Square: .*float64, expected float32");
  EXPECT_ERROR(into(x.view({3}, {0})), "value: Square: .*overlaps itself");
  EXPECT_ERROR(into(Tensor::borrow(memory.data(), {3}, {}, DType::float32, {}, {}, true)),
               "read-only");
  EXPECT_EQ(memory, (Floats{7, 7, 7}));
}

TEST(Call, AScalarKeepsItsPrecisionBesideAHalf) {
  const Tensor product = floats({0.001F}).to(DType::float16) * scalar(1e5);
  EXPECT_EQ(product.dtype(), DType::float16);
  EXPECT_NEAR(values(product)[0], 100, 0.07);
  const Tensor bytes = Tensor::from<int8_t>({1}, {1});
  EXPECT_EQ((bytes + Tensor::scalar(126)).to_vector<int8_t>()[0], 127);
  EXPECT_ERROR(bytes + Tensor::scalar(128), "value: Add: the scalar 128 does not fit int8");
}

TEST(Call, AMapIsRoundedOnlyAfterItsReduction) {
  Floats spike(100);
  spike[0] = 1000;  // its square overflows float16
  EXPECT_EQ(values(call(probe("MeanSquare"), {floats(spike).to(DType::float16)})), Floats{10000});
}

TEST(Call, AttributesAreReadAtEachCall) {
  const Tensor x = doubles({-1, 1});
  for (const double factor : {0.1, 3.0, 0.1}) {
    EXPECT_EQ(
        call(probe("Scale"), {x}, Attrs(probe("Scale"), {{"by", factor}})).to_vector<double>(),
        (Doubles{-factor, factor}));
    EXPECT_EQ(
        call(probe("Leaky"), {x}, Attrs(probe("Leaky"), {{"slope", factor}})).to_vector<double>(),
        (Doubles{-factor, 1}));
  }
  EXPECT_EQ(values(call(probe("Scale"), {x})), (Floats{-2, 2}));
  EXPECT_ERROR(Attrs(probe("Leaky"), {{"slop", 1.0}}), "type: Leaky: .*did you mean 'slope'");
  EXPECT_ERROR(call(probe("Scale"), {x}, Attrs(probe("Leaky"), {{"slope", 1.0}})),
               "type: .*made for probes::Leaky");
}

TEST(Call, OnlyAViewOpSharesMemory) {
  const Tensor x = counting({2, 3});
  EXPECT_NE(call("Identity", {x}).data(), x.data());
  EXPECT_NE(call("AddN", {Tensors{x}}).data(), x.data());
  EXPECT_EQ(call("Reshape", {x}, {{"shape", {3, 2}}}).data(), x.data());
  EXPECT_EQ(values(call("Reshape", {x.view({3, 2}, {1, 3})}, {{"shape", {6}}})),
            (Floats{0, 3, 1, 4, 2, 5}));
}

TEST(Call, WritesInPlaceThroughViews) {
  const Tensor table = counting({3, 2});
  call_all(probe("Accumulate"), {table.view({3}, {2}), table.view({3}, {2}, 1)});
  EXPECT_EQ(values(table), (Floats{1, 1, 5, 3, 9, 5}));
  EXPECT_ERROR(call_all(probe("Accumulate"), {table.view({3}, {1}), table.view({3}, {1}, 2)}),
               "value: Accumulate: total is written in place and overlaps step");
  EXPECT_EQ(values(table), (Floats{1, 1, 5, 3, 9, 5}));
}

TEST(Call, AKernelDecidesASize) {
  const Tensor x = floats({-1, 2, 0, 5});
  EXPECT_EQ(values(call(probe("Positives"), {x})), (Floats{2, 5}));
  EXPECT_EQ(shape(call(probe("Positives"), {floats({})})), Shape{0});
  EXPECT_EQ(infer(probe("Positives"), {x})[0].shape, Shape{-1});
  EXPECT_EQ(values(call(probe("SumOfPositives"), {x})), Floats{7});
}

TEST(Call, AFailureInsideAParallelLoopComesBack) {
  const Op& op = probe("FailAt");
  const Tensor x = counting({1 << 20});
  EXPECT_ERROR(call(op, {x}, Attrs(op, {{"index", 900'000}})),
               "value: FailAt: found the bad element");
  EXPECT_EQ(values(call(op, {x}, Attrs(op, {{"index", -1}}))), values(x));
}

TEST(Call, InferNeedsNoDevice) {
  const Device card{DeviceKind::cuda, 7};
  const Tensor a = placeholder({DType::float16, {4, 1}, card});
  EXPECT_EQ(infer(find_op("Add"), {a, placeholder({DType::float32, {5}, card})})[0],
            (TensorType{DType::float32, {4, 5}, card}));
  EXPECT_ERROR(infer(find_op("Add"), {a, floats({1})}), "value: Add: b is on cpu, expected cuda:7");
  EXPECT_ERROR(call("Neg", {placeholder({DType::float32, {2}})}), "value: Neg: .*placeholder");
}

TEST(Call, RefusesSizesThatOverflow) {
  const int64_t huge = int64_t{1} << 40;
  const Tensor one = floats({1});
  EXPECT_ERROR(Tensor::empty({huge, huge}, DType::int8), "value: .*overflows");
  EXPECT_ERROR(one.view({huge, 1}, {0, 0}) + one.view({huge}, {0}), "value: ");
  EXPECT_ERROR(Tensor::empty({huge, 1 << 10}, DType::int8), "memory: ");
}

TEST(Call, ManySignaturesAndThreads) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([] {
      for (int64_t size = 1; size < 3000; ++size) {
        ASSERT_EQ(values(call("ReduceSum", {ones({size})})), Floats{float(size)});
      }
    });
  }
}

TEST(Call, WorksInAForkedChild) {
  const Tensor x = ones({1 << 20});
  ASSERT_EQ(values(call("ReduceSum", {x})), Floats{1048576});
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(values(call("ReduceSum", {x})) == Floats{1048576} ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace opdock::test
