#include <cufft.h>
#include <opdock/kernel.hpp>

#include <climits>
#include <optional>

#include "spectrum.hpp"

using opdock::Context, opdock::In, opdock::Out;

static void check(cufftResult result) {
  if (result != CUFFT_SUCCESS) throw std::runtime_error("cuFFT error " + std::to_string(result));
}

// A cuFFT plan is for one number of rows, so this remakes it when that number changes.
class CufftPlan {
 public:
  CufftPlan(int64_t n, cufftType type) : n_(int(n)), type_(type) {}
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() { drop(); }

  cufftHandle for_call(Context& ctx) {
    const int64_t rows = ctx.dim("B");
    if (rows == rows_) return *handle_;
    if (rows > INT_MAX) throw std::runtime_error("cuFFT takes fewer than 2^31 rows");
    cudaStreamSynchronize(ctx.stream());  // queued work may still use the old plan
    drop();
    cufftHandle made;
    check(cufftPlanMany(&made, 1, &n_, nullptr, 1, 0, nullptr, 1, 0, type_, int(rows)));
    handle_ = made;
    check(cufftSetStream(made, ctx.stream()));
    rows_ = rows;
    return made;
  }

 private:
  void drop() {
    if (handle_) cufftDestroy(*handle_);
    handle_.reset();
    rows_ = -1;
  }

  int n_;
  cufftType type_;
  int64_t rows_ = -1;
  std::optional<cufftHandle> handle_;
};

// opdock builds one for each stream and value of n, and never gives it to two calls at once.
struct CufftPlans {
  CufftPlans(Context& /*ctx*/, int64_t n) : forward(n, CUFFT_R2C), inverse(n, CUFFT_C2R) {}

  CufftPlan forward, inverse;
};

static cufftComplex* as_complex(float* floats) { return reinterpret_cast<cufftComplex*>(floats); }

// cuFFT wants 8-byte alignment, and a tensor promises only that of its elements. So both kernels
// transform between workspaces.
static void copy(Context& ctx, float* to, const float* from, int64_t count) {
  cudaMemcpyAsync(to, from, count * sizeof(float), cudaMemcpyDeviceToDevice, ctx.stream());
}

void rfft_cuda(Context& ctx, CufftPlans& plans, In<float> x, Out<float> y, int64_t /*n*/) {
  if (x.empty()) return;
  float *rows = ctx.workspace<float>(x.size()), *spectra = ctx.workspace<float>(y.size());
  copy(ctx, rows, x.data(), x.size());
  check(cufftExecR2C(plans.forward.for_call(ctx), rows, as_complex(spectra)));
  copy(ctx, y.data(), spectra, y.size());
}

__global__ void weigh(In<float> dy, float* weighted, int64_t n) {
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at < dy.size()) weighted[at] = dy[at] * gradient_weight(at % spectrum_size(n), n);
}

void rfft_grad_cuda(Context& ctx, CufftPlans& plans, In<float> dy, Out<float> dx, int64_t n) {
  if (dx.empty()) return;
  constexpr int block = 256;
  float *spectra = ctx.workspace<float>(dy.size()), *rows = ctx.workspace<float>(dx.size());
  weigh<<<(dy.size() + block - 1) / block, block, 0, ctx.stream()>>>(dy, spectra, n);
  check(cufftExecC2R(plans.inverse.for_call(ctx), as_complex(spectra), rows));
  copy(ctx, dx.data(), rows, dx.size());
}
