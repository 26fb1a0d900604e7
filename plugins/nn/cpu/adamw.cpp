#include <vector>

#include "../adamw_update.hpp"
#include "rows.hpp"

namespace nn::cpu {

template <class Real>
void update_all(AdamWUpdate<Real> update, int64_t count, Real* params, const Real* grads,
                Real* exp_avgs, Real* exp_avg_sqs) {
  opdock::vectorized([=] {
    OPDOCK_INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < count; ++i) update(params[i], grads[i], exp_avgs[i], exp_avg_sqs[i]);
  });
}

template <class T>
void adamw(Context& ctx, List<InOut<T>> params, List<In<T>> grads, List<InOut<Acc<T>>> exp_avgs,
           List<InOut<Acc<T>>> exp_avg_sqs, int64_t step, double lr, double beta1, double beta2,
           double eps, double weight_decay) {
  const AdamWUpdate<Acc<T>> update(step, lr, beta1, beta2, eps, weight_decay);

  // The tensors are laid end to end, so that many small ones share the threads as one large one
  // does.
  std::vector<int64_t> starts = {0};
  for (const auto& param : params) starts.push_back(starts.back() + param.size());

  ctx.parallel_for(starts.back(), chunk_elements, [&](int64_t begin, int64_t end) {
    constexpr int64_t tile = 2048;
    RowBuffer<T> param_tile(tile), grad_tile(tile);
    while (begin < end) {
      const int64_t index =
          std::upper_bound(starts.begin(), starts.end(), begin) - starts.begin() - 1;
      const int64_t at = begin - starts[index];
      const int64_t count = std::min({tile, end - begin, starts[index + 1] - begin});
      T* param = &params[index][at];
      update_all(update, count, param_tile.edit(param, count),
                 grad_tile.read(&grads[index][at], count), &exp_avgs[index][at],
                 &exp_avg_sqs[index][at]);
      param_tile.commit(param, count);
      begin += count;
    }
  });
}

}  // namespace nn::cpu
