#include <opdock/kernel.hpp>

#include <cub/device/device_scan.cuh>

using opdock::Context, opdock::DynOut, opdock::In, opdock::Out;

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <class Body>
__global__ void for_each_kernel(int64_t count, Body body) {
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at < count) body(at);
}

template <class Body>
void for_each(Context& ctx, int64_t count, Body body) {
  constexpr int block = 256;
  for_each_kernel<<<(count + block - 1) / block, block, 0, ctx.stream()>>>(count, body);
}

// Entry i is the number of true elements before mask[i]. One more entry holds their total.
static const int64_t* positions_of(Context& ctx, In<bool> mask) {
  const int64_t count = mask.size() + 1;
  int64_t* positions = ctx.workspace<int64_t>(count);
  for_each(ctx, count, [=] __device__(int64_t at) { positions[at] = at > 0 && mask[at - 1]; });
  size_t bytes = 0;
  const auto scan = [&](void* scratch) {
    check(cub::DeviceScan::InclusiveSum(scratch, bytes, positions, positions, count, ctx.stream()));
  };
  scan(nullptr);  // only sets `bytes`
  scan(ctx.workspace<char>(bytes));
  return positions;
}

template <class T>
void select_cuda(Context& ctx, In<T> x, In<bool> mask, DynOut<T> y) {
  const int64_t* positions = positions_of(ctx, mask);
  int64_t total = 0;
  check(cudaMemcpyAsync(&total, positions + mask.size(), sizeof total, cudaMemcpyDeviceToHost,
                        ctx.stream()));
  check(cudaStreamSynchronize(ctx.stream()));
  const Out<T> selected = y.allocate({total});
  if (selected.empty()) return;
  for_each(ctx, x.size(), [=] __device__(int64_t at) {
    if (mask[at]) selected[positions[at]] = x[at];
  });
}

template <class T>
void select_grad_cuda(Context& ctx, In<bool> mask, In<T> dy, Out<T> dx) {
  if (dx.empty()) return;
  const int64_t* positions = positions_of(ctx, mask);
  for_each(ctx, dx.size(),
           [=] __device__(int64_t at) { dx[at] = mask[at] ? dy[positions[at]] : T(0); });
}
