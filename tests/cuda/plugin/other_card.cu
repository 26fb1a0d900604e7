#include <opdock/kernel.hpp>

__global__ void put_seven(float* y) { *y = 7; }

void seven_cuda(opdock::Context& ctx, opdock::In<float>, opdock::Out<float> y) {
  put_seven<<<1, 1, 0, static_cast<cudaStream_t>(ctx.stream())>>>(y.data());
}
