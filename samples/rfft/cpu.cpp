#include <fftw3.h>
#include <opdock/kernel.hpp>

#include <memory>
#include <vector>

#include "spectrum.hpp"

using opdock::Context, opdock::In, opdock::Out;

static fftwf_complex* as_complex(float* floats) { return reinterpret_cast<fftwf_complex*>(floats); }

// opdock builds one for each value of n, and keeps it for later calls, forward and backward.
struct FftwPlans {
  FftwPlans(Context& /*ctx*/, int64_t n) {
    // Several threads may build states at once, and others in the process may use FFTW too.
    [[maybe_unused]] static const bool is_thread_safe = (fftwf_make_planner_thread_safe(), true);
    // A measured plan could give other bits in each run.
    constexpr unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED;
    std::vector<float> row(n), spectrum(spectrum_size(n));
    forward.reset(fftwf_plan_dft_r2c_1d(int(n), row.data(), as_complex(spectrum.data()), flags));
    inverse.reset(fftwf_plan_dft_c2r_1d(int(n), as_complex(spectrum.data()), row.data(), flags));
    if (!forward || !inverse) throw std::runtime_error("FFTW has no plan for this length");
  }

  using Plan = std::unique_ptr<fftwf_plan_s, decltype(&fftwf_destroy_plan)>;
  Plan forward{nullptr, fftwf_destroy_plan}, inverse{nullptr, fftwf_destroy_plan};
};

void rfft_cpu(Context& ctx, FftwPlans& plans, In<float> x, Out<float> y, int64_t n) {
  ctx.parallel_for(ctx.dim("B"), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      // This kind of plan leaves its input as it is.
      fftwf_execute_dft_r2c(plans.forward.get(), const_cast<float*>(&x[row * n]),
                            as_complex(&y[row * spectrum_size(n)]));
    }
  });
}

void rfft_grad_cpu(Context& ctx, FftwPlans& plans, In<float> dy, Out<float> dx, int64_t n) {
  const int64_t size = spectrum_size(n);
  ctx.parallel_for(ctx.dim("B"), [&](int64_t begin, int64_t end) {
    std::vector<float> weighted(size);
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t at = 0; at < size; ++at) {
        weighted[at] = dy[row * size + at] * gradient_weight(at, n);
      }
      fftwf_execute_dft_c2r(plans.inverse.get(), as_complex(weighted.data()), &dx[row * n]);
    }
  });
}
