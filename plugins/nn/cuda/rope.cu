#include "blocks.cuh"

namespace nn::cuda {

template <class T>
struct Rotation {
  int64_t pairs, angles, total_pairs;  // in a row, in the tables, and in x
  const T *x, *cos, *sin;
  T* y;
  Acc<T> direction;
  bool interleaved;
};

/// A thread turns `size` pairs, which are two packs in either layout.
template <class T, int size>
__global__ void __launch_bounds__(flat_threads) rotate(Rotation<T> job) {
  for_own_items(job.total_pairs / size, [&](int64_t index) {
    const int64_t pair = index * size, angle = pair % job.angles;
    const int64_t first = job.interleaved ? 2 * pair : 2 * pair - angle % job.pairs;
    const int64_t second = first + (job.interleaved ? size : job.pairs);
    const auto cos = load<size>(job.cos + angle), sin = load<size>(job.sin + angle);
    Pack<Acc<T>, size> packs[2] = {load<size>(job.x + first), load<size>(job.x + second)};
    const auto turn = [&](Acc<T>& a, Acc<T>& b, int i) {
      const Acc<T> old_a = a, sine = sin[i] * job.direction;
      a = a * cos[i] - b * sine;
      b = b * cos[i] + old_a * sine;
    };
#pragma unroll
    for (int i = 0; i < size; ++i) {
      if (job.interleaved) {
        turn(packs[2 * i / size][2 * i % size], packs[(2 * i + 1) / size][(2 * i + 1) % size], i);
      } else {
        turn(packs[0][i], packs[1][i], i);
      }
    }
    store(job.y + first, packs[0]);
    store(job.y + second, packs[1]);
  });
}

template <class T>
void rope(Context& ctx, In<T> x, In<T> cos, In<T> sin, Out<T> y, bool interleaved, bool conjugate) {
  if (x.empty()) return;
  const Rotation<T> job{cos.dim(-1), cos.size(), x.size() / 2, x.data(),
                        cos.data(),  sin.data(), y.data(),     Acc<T>(conjugate ? -1 : 1),
                        interleaved};
  with_pack_size<T>(job.pairs, [&](auto pack) {
    constexpr int size = decltype(pack)::value;
    launch_for_items(ctx, rotate<T, size>, job.total_pairs / size, job);
  });
}

}  // namespace nn::cuda
