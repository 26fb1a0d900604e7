#pragma once

#include <opdock/math.hpp>

#include <cmath>
#include <cstdint>

namespace nn {

/// One step of AdamW on one element, with the step's constants worked out in double.
template <class Real>
struct AdamWUpdate {
  AdamWUpdate(int64_t step, double lr, double beta1, double beta2, double eps, double weight_decay)
      : kept(Real(1 - lr * weight_decay)),
        step_size(Real(lr / (1 - std::pow(beta1, step)))),
        root_correction(Real(1 / std::sqrt(1 - std::pow(beta2, step)))),
        grad_share(Real(1 - beta1)),
        square_kept(Real(beta2)),
        square_share(Real(1 - beta2)),
        epsilon(Real(eps)) {}

  OPDOCK_INLINE void operator()(Real& param, Real grad, Real& exp_avg, Real& exp_avg_sq) const {
    const Real average = opdock::fma(grad - exp_avg, grad_share, exp_avg);
    const Real square = opdock::fma(square_share * grad, grad, square_kept * exp_avg_sq);
    const Real denominator = opdock::fma(opdock::sqrt(square), root_correction, epsilon);
    param = opdock::fma(-step_size, average / denominator, param * kept);
    exp_avg = average;
    exp_avg_sq = square;
  }

  Real kept, step_size, root_correction, grad_share, square_kept, square_share, epsilon;
};

}  // namespace nn
