#include "../adamw_update.hpp"
#include "blocks.cuh"

namespace nn::cuda {

inline constexpr int elements_per_thread = 4;
inline constexpr int64_t elements_per_block = flat_threads * elements_per_thread;

/// The tensors of one launch. They travel as its argument, which may have 4 KB.
template <class T>
struct Batch {
  static constexpr int capacity = 64;

  struct Entry {
    int64_t first_block, size;
    T* param;
    const T* grad;
    Acc<T>*exp_avg, *exp_avg_sq;
  };

  int count = 0;
  int64_t blocks = 0;
  Entry entries[capacity];
};

template <int size, class T>
__device__ void update_pack(const AdamWUpdate<Acc<T>>& update,
                            const typename Batch<T>::Entry& entry, int64_t at) {
  auto param = load<size>(entry.param + at), grad = load<size>(entry.grad + at);
  auto exp_avg = load<size>(entry.exp_avg + at), exp_avg_sq = load<size>(entry.exp_avg_sq + at);
  for (int i = 0; i < size; ++i) update(param[i], grad[i], exp_avg[i], exp_avg_sq[i]);
  store(entry.param + at, param);
  store(entry.exp_avg + at, exp_avg);
  store(entry.exp_avg_sq + at, exp_avg_sq);
}

template <class T>
__global__ void __launch_bounds__(flat_threads)
    update_batch(const __grid_constant__ Batch<T> batch, AdamWUpdate<Acc<T>> update) {
  for (int64_t block = blockIdx.x; block < batch.blocks; block += gridDim.x) {
    int index = 0;  // a binary search for the block's tensor
    for (int step = Batch<T>::capacity / 2; step > 0; step /= 2) {
      if (index + step < batch.count && batch.entries[index + step].first_block <= block)
        index += step;
    }
    const auto entry = batch.entries[index];
    int64_t at =
        (block - entry.first_block) * elements_per_block + threadIdx.x * elements_per_thread;
    if (at + elements_per_thread <= entry.size) {
      update_pack<elements_per_thread, T>(update, entry, at);
    } else {
      for (; at < entry.size; ++at) update_pack<1, T>(update, entry, at);
    }
  }
}

template <class T>
void adamw(Context& ctx, List<InOut<T>> params, List<In<T>> grads, List<InOut<Acc<T>>> exp_avgs,
           List<InOut<Acc<T>>> exp_avg_sqs, int64_t step, double lr, double beta1, double beta2,
           double eps, double weight_decay) {
  const AdamWUpdate<Acc<T>> update(step, lr, beta1, beta2, eps, weight_decay);
  for (int64_t index = 0; index < params.size();) {
    Batch<T> batch{};
    for (; index < params.size() && batch.count < Batch<T>::capacity; ++index) {
      const InOut<T> param = params[index];
      if (param.empty()) continue;
      batch.entries[batch.count++] = {batch.blocks,           param.size(),
                                      param.data(),           grads[index].data(),
                                      exp_avgs[index].data(), exp_avg_sqs[index].data()};
      batch.blocks += divide_up(param.size(), elements_per_block);
    }

    launch(ctx, update_batch<T>, batch.blocks, flat_threads, batch, update);
  }
}

}  // namespace nn::cuda
