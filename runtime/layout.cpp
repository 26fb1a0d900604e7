#include "runtime/layout.hpp"

#include <algorithm>
#include <numeric>

#include "schema/fail.hpp"
#include "schema/text.hpp"

namespace opdock {
namespace {

/// The bytes that `region` spans through its axes with strides below `period`, counted from its
/// first element. No value unless every other stride is a multiple of `period`.
std::optional<Extent> extent_within(const Region& region, int64_t period) {
  Extent extent{0, region.element_size};
  for (size_t axis = 0; axis < region.shape.size(); ++axis) {
    const int64_t stride = region.strides[axis] * region.element_size;
    if (region.shape[axis] == 1 || stride % period == 0) continue;
    if (std::abs(stride) > period) return std::nullopt;
    (stride < 0 ? extent.begin : extent.end) += stride * (region.shape[axis] - 1);
  }
  return extent;
}

bool apart_within_period(const Region& a, const Region& b, int64_t distance, int64_t period) {
  if (period == 0) return false;
  const auto first = extent_within(a, period);
  const auto second = extent_within(b, period);
  if (!first || !second) return false;
  const int64_t gap = ((distance + second->begin - first->begin) % period + period) % period;
  return gap >= first->end - first->begin && gap + second->end - second->begin <= period;
}

}  // namespace

bool is_dynamic(Dims shape) { return std::find(shape.begin(), shape.end(), -1) != shape.end(); }

bool fits_declared(Dims shape, Dims declared) {
  return std::equal(shape.begin(), shape.end(), declared.begin(), declared.end(),
                    [](int64_t size, int64_t wanted) { return wanted == -1 || size == wanted; });
}

int64_t checked_element_count(Dims shape, DType dtype) {
  if (shape.size() > OPDOCK_MAX_RANK) {
    fail(ErrorKind::value, "a tensor has {} axes, expected at most {}", shape.size(),
         OPDOCK_MAX_RANK);
  }
  // Strides multiply the other sizes even when one is 0, so those must fit as well.
  int64_t bytes = size_of(dtype);
  for (const int64_t size : shape) {
    if (size < 0) fail(ErrorKind::value, "a tensor has the negative size {}", size);
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      fail(ErrorKind::value, "the shape {} has too many elements: their size overflows 64 bits",
           format_shape(shape));
    }
  }
  return element_count(shape);
}

int64_t element_count(Dims shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

Shape row_major_strides(Dims shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

bool is_row_major(Dims shape, Dims strides) {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] > 1 && strides[axis] != expected) return element_count(shape) == 0;
    expected *= shape[axis];
  }
  return true;
}

bool same_strides(Dims shape, Dims a, Dims b) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && a[axis] != b[axis]) return element_count(shape) == 0;
  }
  return true;
}

std::vector<int> memory_order(Dims strides) {
  std::vector<int> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) {
    return std::pair(-std::abs(strides[a]), a) < std::pair(-std::abs(strides[b]), b);
  });
  return order;
}

Shape dense_strides(Dims shape, std::span<const int> order) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t place = order.size(); place-- > 0;) {
    strides[order[place]] = stride;
    stride *= std::max<int64_t>(shape[order[place]], 1);
  }
  return strides;
}

bool broadcasts_to(Dims shape, Dims domain) {
  return shape.size() <= domain.size() &&
         std::equal(shape.rbegin(), shape.rend(), domain.rbegin(),
                    [](int64_t size, int64_t wanted) { return size == wanted || size == 1; });
}

Shape broadcast_strides(Dims shape, Dims strides, Dims domain) {
  Shape result(domain.size(), 0);
  const size_t added = domain.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) result[added + axis] = strides[axis];
  }
  return result;
}

bool is_broadcast(Dims shape, Dims strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return element_count(shape) > 0;
  }
  return false;
}

bool may_overlap_itself(Dims shape, Dims strides) {
  if (is_row_major(shape, strides)) return false;
  const std::vector<int> order = memory_order(strides);
  int64_t spanned = 1;
  for (size_t place = order.size(); place-- > 0;) {
    const int axis = order[place];
    if (shape[axis] == 1) continue;
    if (std::abs(strides[axis]) < spanned) return true;
    spanned += std::abs(strides[axis]) * (shape[axis] - 1);
  }
  return false;
}

Extent extent_of(Dims shape, Dims strides) {
  Extent extent{0, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return {};
    int64_t& bound = strides[axis] < 0 ? extent.begin : extent.end;
    int64_t reach = 0;
    if (__builtin_mul_overflow(strides[axis], shape[axis] - 1, &reach) ||
        __builtin_add_overflow(bound, reach, &bound)) {
      fail(ErrorKind::value, "the stride {} over {} elements overflows 64 bits", strides[axis],
           shape[axis]);
    }
  }
  return extent;
}

bool may_overlap(const Region& a, const Region& b) {
  const Extent first = extent_of(a.shape, a.strides);
  const Extent second = extent_of(b.shape, b.strides);
  const int64_t distance = reinterpret_cast<intptr_t>(b.data) - reinterpret_cast<intptr_t>(a.data);
  if (first.begin == first.end || second.begin == second.end ||
      distance + second.begin * b.element_size >= first.end * a.element_size ||
      distance + second.end * b.element_size <= first.begin * a.element_size) {
    return false;
  }
  for (const Region* region : {&a, &b}) {
    for (const int64_t stride : region->strides) {
      if (apart_within_period(a, b, distance, std::abs(stride) * region->element_size))
        return false;
    }
  }
  return true;
}

}  // namespace opdock
