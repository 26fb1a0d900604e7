// Kernels as an author would write them, with every kind of argument that aclnn takes.
#include <opdock/ascend.hpp>

namespace ascend = opdock::ascend;
using opdock::In;
using opdock::Out;

void call_by_name(opdock::Context& ctx, In<float> x, Out<float> y, std::string_view name) {
  ascend::run(ctx, std::string(name).c_str(), x, y);
}

void normalize(opdock::Context& ctx, In<float> x, In<float> weight, Out<float> y) {
  const ascend::Tensor rstd = ascend::temporary<float>(ctx, {x.dim(0), 1});
  ascend::run(ctx, "aclnnRmsNorm", x, weight, /*eps=*/75.0, y, rstd);
}

void blend(opdock::Context& ctx, opdock::List<In<float>> xs, In<float> bias, Out<float> y,
           opdock::Span<double> weights, opdock::Span<int64_t> order, std::string_view activation) {
  ascend::run(ctx, "aclnnBlendCustom", xs, bias, weights, order, /*shift=*/-1, /*scale=*/0.5,
              /*negate=*/true, activation, y);
}
