#include <opdock/kernel.hpp>

#include <algorithm>
#include <stdexcept>

using opdock::Context;
using opdock::In;
using opdock::Out;

void add_ticket(Context& /*ctx*/, In<float> x, Out<float> y) {
  static float ticket = 0;
  for (int64_t index = 0; index < x.size(); ++index) y[index] = x[index] + ticket;
  ++ticket;
}

void accumulate(Context& /*ctx*/, opdock::InOut<float> total, In<float> step) {
  for (int64_t index = 0; index < total.size(); ++index) total[index] += step[index];
}

void positives(Context& /*ctx*/, In<float> x, opdock::DynOut<float> y) {
  const auto is_positive = [](float value) { return value > 0; };
  const float* end = x.data() + x.size();
  std::copy_if(x.data(), end, y.allocate({std::count_if(x.data(), end, is_positive)}).data(),
               is_positive);
}

void fail_at(Context& ctx, In<float> x, Out<float> y, int64_t index) {
  ctx.parallel_for(x.size(), [&](int64_t begin, int64_t end) {
    if (begin <= index && index < end) throw std::invalid_argument("found the bad element");
    std::copy(x.data() + begin, x.data() + end, y.data() + begin);
  });
}
