// The operators that 9.x keeps in libopapi_nn.so.
#include <cmath>

#include "plan.hpp"

namespace stand_in {
namespace {

/// The leading axes of `x`, after a check that `gamma` has the others.
Dims leading_dims(const View& x, const View& gamma) {
  if (gamma.dims.size() > x.dims.size() || product(gamma.dims) == 0) {
    fail(operator_invalid_parameter, "gamma has shape %s", to_string(gamma.dims).c_str());
  }
  const auto split = x.dims.end() - std::ptrdiff_t(gamma.dims.size());
  require_shape(gamma, Dims(split, x.dims.end()));
  return {x.dims.begin(), split};
}

Dims padded_with_ones(Dims dims, size_t rank) {
  dims.resize(rank, 1);
  return dims;
}

}  // namespace

STAND_IN_UNARY(aclnnSigmoid) {
  plan_real_function(plan, x, core_floats, y, core_floats,
                     [](double value) { return 1 / (1 + std::exp(-value)); });
}

STAND_IN_OPERATOR(aclnnSigmoidBackward, (Input dy, Input y, Output dx), (dy, y, dx)) {
  const std::vector inputs{plan.input(dy, floats, 1), plan.input(y, floats, 1)};
  plan_map(plan, inputs, plan.output(dx, floats), promote(inputs[0].type, inputs[1].type),
           [](DataType, const Number* in) {
             return from_real(in[0].real * in[1].real * (1 - in[1].real));
           });
}

STAND_IN_OPERATOR(aclnnFlip, (Input x, const aclIntArray* axes, Output y), (x, axes, y)) {
  View input = plan.input(x, usual_types & ~(major_version < 9 ? types({bfloat16}) : 0));
  const View output = plan.output(y, types({input.type}));
  require_shape(output, input.dims);
  if (input.range.overlaps(output.range)) fail(violation, "a flip cannot work in place");
  const auto flipped =
      axis_flags(plan.argument<ArrayDescriptor<int64_t>>(axes).items, input.dims.size());
  for (size_t axis = 0; axis < input.dims.size(); ++axis) {
    if (!flipped[axis]) continue;
    input.range.begin += (input.dims[axis] - 1) * input.strides[axis] * size_of(input.type);
    input.strides[axis] *= -1;
  }
  plan.work = [=] { output.copy(input); };
}

STAND_IN_OPERATOR(aclnnRmsNorm,
                  (Input x_in, Input gamma_in, double eps, Input y_out, Input rstd_out),
                  (x_in, gamma_in, eps, y_out, rstd_out)) {
  const View x = plan.input(x_in, core_floats, 1);
  const View gamma = plan.input(gamma_in, types({x.type, float32}), 1);
  const View y = plan.output(y_out, types({x.type}));
  const View rstd = plan.output(rstd_out, types({float32}));
  require_shape(y, x.dims);
  require_shape(rstd, padded_with_ones(leading_dims(x, gamma), x.dims.size()));
  plan.needs_workspace = true;
  plan.work = [=] {
    Numbers values = x.read(), scales;
    const Numbers weights = gamma.read();
    const size_t width = weights.size();
    for (size_t row = 0; row < values.size(); row += width) {
      double squares = 0;
      for (size_t i = row; i < row + width; ++i) squares += values[i].real * values[i].real;
      const double scale = 1 / std::sqrt(squares / double(width) + eps);
      for (size_t i = 0; i < width; ++i) values[row + i].real *= scale * weights[i].real;
      scales.push_back(from_real(scale));
    }
    y.write(values, float64);
    rstd.write(scales, float64);
  };
}

STAND_IN_OPERATOR(aclnnRmsNormGrad,
                  (Input dy_in, Input x_in, Input rstd_in, Input gamma_in, Input dx_out,
                   Input dgamma_out),
                  (dy_in, x_in, rstd_in, gamma_in, dx_out, dgamma_out)) {
  const View x = plan.input(x_in, core_floats, 2);
  const View dy = plan.input(dy_in, types({x.type}));
  const View rstd = plan.input(rstd_in, types({float32}));
  const View gamma = plan.input(gamma_in, types({x.type, float32}), 1);
  const View dx = plan.output(dx_out, types({x.type}));
  const View dgamma = plan.output(dgamma_out, types({float32}));
  require_shape(dy, x.dims);
  require_shape(dx, x.dims);
  require_shape(dgamma, gamma.dims);
  const Dims rows = leading_dims(x, gamma);
  if (rstd.dims != padded_with_ones(rows, x.dims.size())) require_shape(rstd, rows);
  plan.needs_workspace = true;
  plan.work = [=] {
    const Numbers values = x.read(), scales = rstd.read(), weights = gamma.read();
    const size_t width = weights.size();
    Numbers gradients = dy.read(), weight_gradients(width);
    for (size_t row = 0; row < scales.size(); ++row) {
      const Number* value = &values[row * width];
      Number* gradient = &gradients[row * width];
      const double scale = scales[row].real;
      double mean = 0;
      for (size_t i = 0; i < width; ++i) {
        mean += gradient[i].real * weights[i].real * value[i].real * scale / double(width);
        weight_gradients[i].real += gradient[i].real * value[i].real * scale;
      }
      for (size_t i = 0; i < width; ++i) {
        gradient[i].real =
            (gradient[i].real * weights[i].real - value[i].real * scale * mean) * scale;
      }
    }
    dx.write(gradients, float64);
    dgamma.write(weight_gradients, float64);
  };
}

}  // namespace stand_in
