// The calls of ../native_calls.cpp, through tvm-ffi.
#include <benchmark/benchmark.h>

#include "tvm_ffi_square.hpp"

namespace {

ffi::Tensor input() {
  ffi::Tensor x = empty(ffi::Shape{3});
  std::fill_n(static_cast<float*>(x.data_ptr()), 3, 4.0F);
  return x;
}

void given_output(benchmark::State& state) {
  const ffi::Function function = ffi::Function::FromTyped(square_into);
  const ffi::Tensor x = input();
  const ffi::Tensor y = input();
  for (auto _ : state) function(x, y);
}

void new_output(benchmark::State& state) {
  const ffi::Function function = ffi::Function::FromTyped(square);
  const ffi::Tensor x = input();
  for (auto _ : state) benchmark::DoNotOptimize(function(x));
}

void by_name(benchmark::State& state) {
  ffi::Function::SetGlobal("CusSquare", ffi::Function::FromTyped(square), true);
  const ffi::Tensor x = input();
  for (auto _ : state) benchmark::DoNotOptimize(ffi::Function::GetGlobalRequired("CusSquare")(x));
}

BENCHMARK(given_output);
BENCHMARK(new_output);
BENCHMARK(by_name);

}  // namespace

BENCHMARK_MAIN();
