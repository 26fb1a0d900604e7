// Shapes, and the loops that operators share.
#include <algorithm>
#include <cstring>

#include "plan.hpp"

namespace stand_in {
namespace {

/// A view's size along an axis of a broadcast shape of this rank.
int64_t aligned_dim(const View& view, size_t axis, size_t rank) {
  const size_t missing = rank - view.dims.size();
  return axis < missing ? 1 : view.dims[axis - missing];
}

Dims broadcast_offsets(const View& view, const Dims& shape) {
  Dims strides(shape.size() - view.dims.size(), 0);
  for (size_t axis = 0; axis < view.dims.size(); ++axis) {
    strides.push_back(view.dims[axis] == 1 ? 0 : view.strides[axis]);
  }
  return offsets_of(shape, strides);
}

/// The axes that remain after neighbours that broadcast alike are merged.
int merged_rank(const std::vector<View>& views, const Dims& shape) {
  int rank = 0;
  std::vector<bool> previous;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    std::vector<bool> stretched(views.size());
    for (size_t i = 0; i < views.size(); ++i) {
      stretched[i] = aligned_dim(views[i], axis, shape.size()) == 1;
    }
    rank += stretched != previous;
    previous = stretched;
  }
  return rank;
}

}  // namespace

Dims offsets_of(const Dims& dims, const Dims& strides) {
  Dims offsets(product(dims), 0);
  if (offsets.empty()) return offsets;
  int64_t filled = 1;
  for (size_t axis = dims.size(); axis-- > 0; filled *= dims[axis]) {
    for (int64_t i = filled; i < filled * dims[axis]; ++i) {
      offsets[i] = offsets[i - filled] + strides[axis];
    }
  }
  return offsets;
}

std::string to_string(const Dims& dims) {
  std::string text;
  for (int64_t dim : dims) text += (text.empty() ? "" : ",") + std::to_string(dim);
  return "[" + text + "]";
}

Numbers View::read(const Dims& shape) const {
  const Dims offsets = broadcast_offsets(*this, shape);
  const auto size = int64_t(size_of(type));
  Numbers values(offsets.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    values[i] = load(type, range.bytes() + offsets[i] * size);
  }
  return values;
}

void View::write(const Numbers& values, DataType from) const {
  const Dims offsets = offsets_of(dims, strides);
  const auto size = int64_t(size_of(type));
  for (size_t i = 0; i < offsets.size(); ++i) {
    store(type, range.bytes() + offsets[i] * size,
          from == type ? values[i] : convert(from, type, rounded(from, values[i])));
  }
}

void View::copy(const View& source) const {
  const Dims to = offsets_of(dims, strides);
  const Dims from = broadcast_offsets(source, dims);
  const auto size = int64_t(size_of(type));
  for (size_t i = 0; i < to.size(); ++i) {
    std::memmove(range.bytes() + to[i] * size, source.range.bytes() + from[i] * size, size);
  }
}

Dims broadcast_shape(const std::vector<View>& views) {
  size_t rank = 0;
  for (const View& view : views) rank = std::max(rank, view.dims.size());
  Dims shape(rank, 1);
  for (const View& view : views) {
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t dim = aligned_dim(view, axis, rank);
      if (shape[axis] == 1) shape[axis] = dim;
      if (dim != 1 && dim != shape[axis]) {
        fail(operator_invalid_parameter, "%s does not broadcast", to_string(view.dims).c_str());
      }
    }
  }
  for (const View& view : views) {
    if (contains(types({float64, int16, uint16, uint64}), view.type) &&
        merged_rank(views, shape) >= 6) {
      fail(operator_invalid_parameter, "dtype %d broadcasts over fewer than 6 axes", view.type);
    }
  }
  return shape;
}

void require_shape(const View& view, const Dims& shape) {
  const auto is_scalar = [](const Dims& dims) { return dims.empty() || dims == Dims{1}; };
  if (view.dims != shape && !(is_scalar(view.dims) && is_scalar(shape))) {
    fail(operator_invalid_parameter, "a tensor has shape %s, expected %s",
         to_string(view.dims).c_str(), to_string(shape).c_str());
  }
}

std::vector<bool> axis_flags(const Dims& axes, size_t rank) {
  const auto count = int64_t(std::max<size_t>(rank, 1));
  std::vector<bool> flags(count);
  for (int64_t axis : axes) {
    if (axis < -count || axis >= count || flags[(axis + count) % count]) {
      fail(operator_invalid_parameter, "bad axes %s for rank %zu", to_string(axes).c_str(), rank);
    }
    flags[(axis + count) % count] = true;
  }
  return flags;
}

void plan_map(Plan& plan, const std::vector<View>& inputs, const View& output, DataType type,
              const ElementFunction& function) {
  const Dims shape = broadcast_shape(inputs);
  require_shape(output, shape);
  plan.work = [=] {
    const size_t count = inputs.size();
    Numbers rows(product(shape) * count);
    for (size_t input = 0; input < count; ++input) {
      const Numbers values = inputs[input].read(shape);
      for (size_t i = 0; i < values.size(); ++i) {
        rows[i * count + input] = convert(inputs[input].type, type, values[i]);
      }
    }
    Numbers results(product(shape));
    for (size_t i = 0; i < results.size(); ++i) results[i] = function(type, &rows[i * count]);
    output.write(results, type);
  };
}

void plan_arithmetic(Plan& plan, const std::vector<View>& inputs, const View& output, DataType type,
                     const ElementFunction& function) {
  if ((is_float(type) && !is_float(output.type)) || (type != boolean && output.type == boolean)) {
    fail(operator_invalid_parameter, "dtype %d cannot be stored as dtype %d", type, output.type);
  }
  plan_map(plan, inputs, output, type, function);
}

void plan_real_function(Plan& plan, Input x, DataTypes allowed, Output y, DataTypes results,
                        double (*function)(double), size_t least_rank) {
  const View input = plan.input(x, allowed, least_rank);
  plan_map(plan, {input}, plan.output(y, results), is_float(input.type) ? input.type : float32,
           [=](DataType, const Number* in) { return from_real(function(in[0].real)); });
}

void plan_sum_of(Plan& plan, const std::vector<View>& inputs, const View& output) {
  for (const View& input : inputs) {
    if (input.type != output.type) fail(operator_invalid_parameter, "the dtypes differ");
  }
  plan_map(plan, inputs, output, output.type,
           [count = inputs.size()](DataType type, const Number* in) {
             Number sum = in[0];
             for (size_t i = 1; i < count; ++i) sum = rounded(type, add(type, sum, in[i]));
             return sum;
           });
}

Number add(DataType type, Number a, Number b) {
  return is_float(type) ? from_real(a.real + b.real)
                        : from_wrapped(uint64_t(a.integer) + uint64_t(b.integer));
}

Number multiply(DataType type, Number a, Number b) {
  return is_float(type) ? from_real(a.real * b.real)
                        : from_wrapped(uint64_t(a.integer) * uint64_t(b.integer));
}

}  // namespace stand_in
