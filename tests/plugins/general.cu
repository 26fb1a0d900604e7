#include <opdock/kernel.hpp>

template <class T>
__global__ void swap_pairs_kernel(opdock::In<T> x, opdock::Out<T> y) {
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at < x.size()) y[at] = x[at - at % x.dim(-1) + (at % x.dim(-1) ^ 1)];
}

template <class T>
void swap_pairs_cuda(opdock::Context& ctx, opdock::In<T> x, opdock::Out<T> y) {
  constexpr int block = 256;
  if (x.empty()) return;
  swap_pairs_kernel<<<(x.size() + block - 1) / block, block, 0, ctx.stream()>>>(x, y);
}
