#include "cli/sampling/attr_values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/layout.hpp"

namespace opdock::cli {
namespace {

double within_limits(const AttrSchema& attr, double value) {
  return std::min(std::max(value, attr.min.value_or(value)), attr.max.value_or(value));
}

double guess_float(const AttrSchema& attr, const AttrValue* known, Random& random) {
  // Shrinking keeps a rate, a decay or an epsilon meaningful, where growing might not.
  const double share = random.pick(std::array{0.5, 0.625, 0.75, 0.875});
  const double start = known ? std::get<double>(*known) : 1;
  const double value = start == 0 ? share / 2 : start * share;
  const double limited = within_limits(attr, value);
  if (limited == value) return value;
  return attr.min && attr.max ? std::lerp(*attr.min, *attr.max, share)
                              : limited + (limited > value ? share : -share);
}

int64_t guess_int(const OpSchema& op, const AttrSchema& attr, const AttrValue* known,
                  Random& random) {
  // An unbounded integer that only a general kernel reads may be an axis that nothing checks.
  const bool may_vary =
      attr.read_by_shapes || op.pattern != Pattern::general || (attr.min && attr.max);
  int64_t value = known ? std::get<int64_t>(*known) : 1;
  if (known && may_vary && value < INT64_MAX) {
    value += random.below(2);
  } else if (may_vary) {
    value = random.pick(std::array{1, 2, 2, 3, 3, 4, attr.read_by_shapes ? 0 : 5});
  }
  const double limited = within_limits(attr, double(value));
  if (limited == double(value)) return value;
  return int64_t(limited > double(value) ? std::ceil(limited) : std::floor(limited));
}

Shape guess_axes_or_sizes(const Shape& shape, Random& random) {
  Shape permutation(shape.size());
  std::iota(permutation.begin(), permutation.end(), 0);
  random.shuffle(permutation);
  Shape longer = {2};
  longer.insert(longer.end(), shape.begin(), shape.end());
  const std::array<Shape, 10> lists = {Shape{0},
                                       Shape{-1},
                                       Shape{1},
                                       Shape{2, 2},
                                       Shape{element_count(shape)},
                                       Shape(shape.size(), 1),
                                       Shape(shape.rbegin(), shape.rend()),
                                       shape,
                                       longer,
                                       permutation};
  return random.pick(lists);
}

const AttrValue* default_or_example(const OpSchema& op, const AttrSchema& attr) {
  if (attr.default_value) return &*attr.default_value;
  return op.examples.empty() ? nullptr : &op.examples.front().attrs.at(attr.name);
}

}  // namespace

AttrValue guess_attr(const OpSchema& op, const AttrSchema& attr, const Shape& shape,
                     Random& random) {
  if (!attr.choices.empty()) return random.pick(attr.choices);
  const AttrValue* known = default_or_example(op, attr);
  switch (attr.type) {
    case AttrType::bool_: return random.one_in(2);
    case AttrType::int_: return guess_int(op, attr, known, random);
    case AttrType::float_: return guess_float(attr, known, random);
    case AttrType::ints:
      if (attr.read_by_shapes && (op.pattern == Pattern::reduction || !attr.default_value) &&
          !(known && random.one_in(4))) {
        return guess_axes_or_sizes(shape, random);
      }
      return known ? *known : Shape{1, 2};
    case AttrType::floats: return known ? *known : std::vector{0.25, 0.5, 1.5};
    case AttrType::string: return known ? *known : std::string();
    case AttrType::dtype: break;
  }
  return known ? *known : DType::float32;
}

}  // namespace opdock::cli
