// Operators that move, convert, fill or reduce elements.
#include <cmath>

#include "plan.hpp"

namespace stand_in {
namespace {

void plan_copy(Plan& plan, const View& from, const View& to) {
  require_shape(to, broadcast_shape({from, to}));
  plan.work = [=] {
    if (from.type == to.type && from.dims.size() <= to.dims.size()) return to.copy(from);
    to.write(from.read(broadcast_shape({from, to})), from.type);
  };
}

void plan_fill(Plan& plan, Output tensor, Number value, DataType type) {
  plan.work = [=, output = plan.output(tensor, usual_types)] {
    output.write(Numbers(product(output.dims), value), type);
  };
}

/// Folds each slice with `reduce`. An empty list of axes means all of them.
void plan_reduction(Plan& plan, const View& input, const Dims& axes, bool keep_dims,
                    const View& output, const std::function<Number(const Numbers&)>& reduce) {
  const std::vector<bool> listed = axis_flags(axes, input.dims.size());
  const Dims strides = row_major_strides(input.dims);
  Dims shape, kept_dims = input.dims, reduced_dims = input.dims;
  for (size_t axis = 0; axis < input.dims.size(); ++axis) {
    const bool is_reduced = axes.empty() || listed[axis];
    (is_reduced ? kept_dims : reduced_dims)[axis] = 1;
    if (!is_reduced || keep_dims) shape.push_back(kept_dims[axis]);
  }
  require_shape(output, shape);
  plan.needs_workspace = true;
  plan.work = [=] {
    const Numbers values = input.read();
    const Dims offsets = offsets_of(reduced_dims, strides);
    Numbers results, slice(offsets.size());
    for (int64_t start : offsets_of(kept_dims, strides)) {
      for (size_t i = 0; i < slice.size(); ++i) {
        slice[i] = convert(input.type, output.type, values[start + offsets[i]]);
      }
      results.push_back(reduce(slice));
    }
    output.write(results, output.type);
  };
}

/// Pairwise, and rounded to `type` at every step: CANN does not promise halves a wider sum.
Number sum_of(DataType type, const Number* values, size_t count) {
  if (count <= 1) return count == 0 ? Number{} : values[0];
  const size_t half = count / 2;
  return rounded(type,
                 add(type, sum_of(type, values, half), sum_of(type, values + half, count - half)));
}

DataTypes only(DataType type, DataTypes allowed) {
  return contains(allowed, type) ? types({type}) : 0;
}

}  // namespace

STAND_IN_OPERATOR(aclnnInplaceCopy, (Output to, Input from), (to, from)) {
  plan_copy(plan, plan.input(from, all_types, 1), plan.output(to, all_types, 1));
}

STAND_IN_OPERATOR(aclnnCast, (Input x, DataType type, Output y), (x, type, y)) {
  const View input = plan.input(x, all_types);
  const View output = plan.output(y, only(type, all_types));
  if (input.type == boolean && input.strides != row_major_strides(input.dims)) {
    fail(violation, "a bool input must be contiguous");
  }
  require_shape(output, input.dims);
  plan_copy(plan, input, output);
}

STAND_IN_OPERATOR(aclnnExpand, (Input x, const aclIntArray* size, Output y), (x, size, y)) {
  const View input = plan.input(x, usual_types & ~types({float64, int16}));
  const View output = plan.output(y, types({input.type}));
  require_shape(output, plan.argument<ArrayDescriptor<int64_t>>(size).items);
  plan_copy(plan, input, output);
}

STAND_IN_OPERATOR(aclnnInplaceFillScalar, (Output y, const aclScalar* value), (y, value)) {
  const auto scalar = plan.argument<ScalarDescriptor>(value);
  plan_fill(plan, y, scalar.value, scalar.type);
}

STAND_IN_OPERATOR(aclnnInplaceZero, (Output y), (y)) { plan_fill(plan, y, {}, boolean); }

STAND_IN_OPERATOR(aclnnMaskedSelect, (Input x, Input mask, Output y), (x, mask, y)) {
  const View input = plan.input(x, usual_types), flags = plan.input(mask, types({boolean, uint8}));
  const View output = plan.output(y, usual_types, 1);
  const Dims shape = broadcast_shape({input, flags});
  require_shape(output, {product(shape)});
  plan.needs_workspace = true;
  plan.work = [=] {
    const Numbers values = input.read(shape), chosen = flags.read(shape);
    Numbers results(values.size(), from_integer(77));  // CANN promises nothing of the rest
    for (size_t at = 0, next = 0; at < values.size(); ++at) {
      if (chosen[at].integer != 0) results[next++] = values[at];
    }
    output.write(results, input.type);
  };
}

STAND_IN_OPERATOR(aclnnInplaceMaskedScatter, (Output y, Input mask, Input source),
                  (y, mask, source)) {
  const View output = plan.output(y, usual_types), flags = plan.input(mask, types({boolean}));
  const View input = plan.input(source, types({output.type}));
  require_shape(output, broadcast_shape({output, flags}));
  plan.work = [=] {
    const Numbers values = input.read(), chosen = flags.read(output.dims);
    Numbers results = output.read();
    for (size_t at = 0, next = 0; at < results.size(); ++at) {
      if (chosen[at].integer == 0) continue;
      if (next == values.size())
        fail(violation, "the source has fewer elements than the mask sets");
      results[at] = values[next++];
    }
    output.write(results, output.type);
  };
}

STAND_IN_OPERATOR(aclnnReduceSum,
                  (Input x, const aclIntArray* axes, bool keep_dims, DataType type, Output y),
                  (x, axes, keep_dims, type, y)) {
  plan_reduction(plan, plan.input(x, usual_types),
                 plan.argument<ArrayDescriptor<int64_t>>(axes).items, keep_dims,
                 plan.output(y, only(type, usual_types)),
                 [=](const Numbers& slice) { return sum_of(type, slice.data(), slice.size()); });
}

STAND_IN_OPERATOR(aclnnMean,
                  (Input x, const aclIntArray* axes, bool keep_dims, DataType type, Output y),
                  (x, axes, keep_dims, type, y)) {
  plan_reduction(plan, plan.input(x, floats | integers),
                 plan.argument<ArrayDescriptor<int64_t>>(axes).items, keep_dims,
                 plan.output(y, only(type, floats | integers)), [=](const Numbers& slice) {
                   const Number sum = sum_of(type, slice.data(), slice.size());
                   return convert(float64, type, from_real(sum.real / double(slice.size())));
                 });
}

STAND_IN_OPERATOR(aclnnAmax, (Input x, const aclIntArray* axes, bool keep_dims, Output y),
                  (x, axes, keep_dims, y)) {
  const View input = plan.input(x, usual_types);
  const Dims listed = plan.argument<ArrayDescriptor<int64_t>>(axes).items;
  const std::vector<bool> flags = axis_flags(listed, input.dims.size());
  for (size_t axis = 0; axis < input.dims.size(); ++axis) {
    if (input.dims[axis] == 0 && (listed.empty() || flags[axis])) {
      fail(operator_invalid_parameter, "axis %zu has no elements", axis);
    }
  }
  // CANN does not promise that a NaN wins, so here it loses.
  const auto largest = [type = input.type](const Numbers& slice) {
    Number best = slice[0];
    for (const Number& value : slice) {
      const bool larger = is_float(type) ? value.real > best.real : value.integer > best.integer;
      if (larger || std::isnan(best.real)) best = value;
    }
    return best;
  };
  plan_reduction(plan, input, listed, keep_dims, plan.output(y, types({input.type})), largest);
}

}  // namespace stand_in
