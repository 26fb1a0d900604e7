#pragma once

#include <opdock/math.hpp>

#include <cmath>
#include <cstdint>

namespace nn {

/// One step of AdamW on one element, with the step's constants worked out in double.
template <class Real>
class AdamWUpdate {
 public:
  AdamWUpdate(int64_t step, double lr, double beta1, double beta2, double eps, double weight_decay)
      : kept_(Real(1 - lr * weight_decay)),
        step_size_(Real(lr / (1 - std::pow(beta1, step)))),
        root_correction_(Real(1 / std::sqrt(1 - std::pow(beta2, step)))),
        grad_share_(Real(1 - beta1)),
        beta2_(Real(beta2)),
        square_share_(Real(1 - beta2)),
        eps_(Real(eps)) {}

  OPDOCK_INLINE void operator()(Real& param, Real grad, Real& exp_avg, Real& exp_avg_sq) const {
    const Real average = opdock::fma(grad - exp_avg, grad_share_, exp_avg);
    const Real square = opdock::fma(square_share_ * grad, grad, beta2_ * exp_avg_sq);
    const Real denominator = opdock::fma(opdock::sqrt(square), root_correction_, eps_);
    param = opdock::fma(-step_size_, average / denominator, param * kept_);
    exp_avg = average;
    exp_avg_sq = square;
  }

 private:
  Real kept_, step_size_, root_correction_, grad_share_, beta2_, square_share_, eps_;
};

}  // namespace nn
