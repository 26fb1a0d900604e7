// What a call costs from C++, on three floats.
#include <benchmark/benchmark.h>

#include <opdock/runtime.hpp>

namespace {

using opdock::Tensor;

Tensor input() { return Tensor::from<float>({1, 4, 9}, {3}); }

void given_output(benchmark::State& state) {
  const opdock::Op& op = opdock::find_op("CusSquare");
  const Tensor x = input();
  Tensor y = input();
  for ([[maybe_unused]] auto _ : state) opdock::run_into(op, {x}, {}, {&y, 1});
}

void new_output(benchmark::State& state) {
  const opdock::Op& op = opdock::find_op("CusSquare");
  const Tensor x = input();
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(opdock::call(op, {x}));
}

void by_name(benchmark::State& state) {
  const Tensor x = input();
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(opdock::call("CusSquare", {x}));
}

void with_scalar(benchmark::State& state) {
  const Tensor x = input();
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(x * Tensor::scalar(0.5));
}

void reduction(benchmark::State& state) {
  const opdock::Op& op = opdock::find_op("ReduceSum");
  const Tensor x = input();
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(opdock::call(op, {x}));
}

void gradient(benchmark::State& state) {
  const opdock::Op& op = opdock::find_op("CusSquare");
  const Tensor x = input();
  const auto square = [&](auto inputs) { return opdock::Tensors{opdock::call(op, {inputs[0]})}; };
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(opdock::grad(square, {&x, 1}));
}

/// Every call has a shape that the plan cache has forgotten.
void new_shape(benchmark::State& state) {
  const opdock::Op& op = opdock::find_op("CusSquare");
  const Tensor x = input();
  int64_t rows = 0;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(opdock::call(op, {x.view({1, 3}, {++rows, 1})}));
  }
}

BENCHMARK(given_output);
BENCHMARK(new_output);
BENCHMARK(by_name);
BENCHMARK(with_scalar);
BENCHMARK(reduction);
BENCHMARK(gradient);
BENCHMARK(new_shape);

}  // namespace

BENCHMARK_MAIN();
