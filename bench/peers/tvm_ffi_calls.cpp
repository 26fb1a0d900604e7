// The calls of ../native_calls.cpp, through tvm-ffi.
#include <benchmark/benchmark.h>
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/function.h>

#include <cstdlib>

namespace {

namespace ffi = tvm::ffi;

struct HostMemory {
  void AllocData(DLTensor* tensor) { tensor->data = std::malloc(ffi::GetDataSize(*tensor)); }
  void FreeData(DLTensor* tensor) { std::free(tensor->data); }
};

constexpr DLDataType float32{kDLFloat, 32, 1};

ffi::Tensor empty(ffi::ShapeView shape) {
  return ffi::Tensor::FromNDAlloc(HostMemory(), shape, float32, DLDevice{kDLCPU, 0});
}

void square_into(ffi::TensorView x, ffi::TensorView y) {
  if (x.dtype() != float32 || y.dtype() != float32 || !x.IsContiguous() || !y.IsContiguous() ||
      x.numel() != y.numel()) {
    TVM_FFI_THROW(ValueError) << "expected contiguous float32 tensors of one size";
  }
  const auto* in = static_cast<const float*>(x.data_ptr());
  auto* out = static_cast<float*>(y.data_ptr());
  for (int64_t index = 0, count = x.numel(); index < count; ++index)
    out[index] = in[index] * in[index];
}

ffi::Tensor square(ffi::TensorView x) {
  ffi::Tensor y = empty(x.shape());
  square_into(x, y);
  return y;
}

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
