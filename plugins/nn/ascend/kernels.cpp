// The ops that have no formula, on Ascend.
#include <opdock/ascend.hpp>

#include "../adamw_update.hpp"
#include "../layouts.hpp"

namespace nn::ascend {

using namespace opdock::ascend;

void normal_cdf(Context& ctx, const Tensor& x, const Tensor& y) {
  compose(
      ctx, y, [](auto x) { return 0.5 * unary("aclnnErfc", x * -0.70710678118654752); }, x);
}

void rope(Context& ctx, const Tensor& x, const Tensor& cos, const Tensor& sin, const Tensor& y,
          bool interleaved, bool conjugate) {
  const int last = x.rank - 1;
  // The first or the second element of every pair. Turning the other way swaps their roles.
  const auto part = [&](Tensor tensor, bool is_second) {
    tensor.dims[last] /= 2;
    tensor.strides[last] = interleaved ? 2 : 1;
    if (is_second != conjugate) tensor.advance(interleaved ? 1 : tensor.dims[last]);
    return tensor;
  };
  KernelLauncher launcher(ctx);
  const Value a = widened(launcher, part(x, false)), b = widened(launcher, part(x, true));
  const Value cosine = widened(launcher, cos), sine = widened(launcher, sin);
  store(part(y, false), a * cosine - b * sine);
  store(part(y, true), b * cosine + a * sine);
}

/// Works in place, with two temporaries of the largest tensor's size for all of them.
void update_all(Context& ctx, const AdamWUpdate<double>& update, const std::vector<Tensor>& params,
                const std::vector<Tensor>& grads, const std::vector<Tensor>& exp_avgs,
                const std::vector<Tensor>& exp_avg_sqs) {
  int64_t largest = 0;
  for (const Tensor& param : params) largest = param.size() > largest ? param.size() : largest;
  if (largest == 0) return;
  KernelLauncher launcher(ctx);
  const DataType dtype = exp_avgs[0].dtype;
  void* const wide_memory = launcher.temporary(dtype, {&largest, 1}).data;
  void* const change_memory = launcher.temporary(dtype, {&largest, 1}).data;
  const Tensor epsilon = launcher.temporary(dtype, {});
  launcher.run("aclnnInplaceFillScalar", epsilon, Scalar(update.epsilon));
  const auto scale = [&](const Tensor& tensor, double factor) {
    launcher.elementwise("aclnnMuls", tensor, Scalar(factor), tensor);
  };
  const auto add_to = [&](const Tensor& tensor, double factor, const Tensor& term) {
    launcher.elementwise("aclnnAdd", tensor, term, Scalar(factor), tensor);
  };

  for (size_t i = 0; i < params.size(); ++i) {
    const Tensor wide(wide_memory, dtype, params[i].shape());
    const Tensor change(change_memory, dtype, params[i].shape());
    store(wide, {launcher, grads[i]});
    launcher.elementwise("aclnnSub", wide, exp_avgs[i], unit_alpha(), change);
    add_to(exp_avgs[i], update.grad_share, change);
    launcher.elementwise("aclnnMul", wide, wide, wide);
    scale(exp_avg_sqs[i], update.square_kept);
    add_to(exp_avg_sqs[i], update.square_share, wide);
    launcher.elementwise("aclnnSqrt", exp_avg_sqs[i], change);
    scale(change, update.root_correction);
    add_to(change, 1, epsilon);
    launcher.elementwise("aclnnDiv", exp_avgs[i], change, change);
    store(wide, {launcher, params[i]});
    scale(wide, update.kept);
    add_to(wide, -update.step_size, change);
    store(params[i], {launcher, wide});
  }
}

template <class T>
void adamw(Context& ctx, List<InOut<T>> params, List<In<T>> grads, List<InOut<Acc<T>>> exp_avgs,
           List<InOut<Acc<T>>> exp_avg_sqs, int64_t step, double lr, double beta1, double beta2,
           double eps, double weight_decay) {
  update_all(ctx, {step, lr, beta1, beta2, eps, weight_decay}, untyped(params), untyped(grads),
             untyped(exp_avgs), untyped(exp_avg_sqs));
}

}  // namespace nn::ascend
