// The layouts of Reshape and BroadcastTo, which move no data.
#include <opdock/kernel.hpp>

#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Shape = opdock::Span<int64_t>;

std::string text_of(Shape shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ",") + std::to_string(size);
  return "[" + text + "]";
}

[[noreturn]] void refuse(Shape shape, const opdock::Meta& x, const std::string& reason) {
  throw std::invalid_argument("shape " + text_of(shape) + " does not suit x, of shape " +
                              text_of(x.shape()) + ": " + reason);
}

void check_sizes(Shape shape, const opdock::Meta& x) {
  for (const int64_t size : shape) {
    if (size < -1) refuse(shape, x, "a size must be -1 or more");
  }
}

}  // namespace

void reshape_layout(const opdock::Meta& x, opdock::MetaOut& y, Shape shape) {
  check_sizes(shape, x);
  std::vector<int64_t> sizes(shape.begin(), shape.end());
  int64_t* inferred = nullptr;
  int64_t count = 1;
  for (int64_t& size : sizes) {
    if (size == -1) {
      if (inferred != nullptr) refuse(shape, x, "only one size may be -1");
      inferred = &size;
    } else if (__builtin_mul_overflow(count, size, &count)) {
      refuse(shape, x, "its element count overflows");
    }
  }
  if (inferred == nullptr) {
    if (count != x.size()) {
      refuse(shape, x,
             "it has " + std::to_string(count) + " elements, expected " + std::to_string(x.size()));
    }
  } else {
    if (count == 0) refuse(shape, x, "-1 is ambiguous beside a size of 0");
    if (x.size() % count != 0) {
      refuse(shape, x, std::to_string(x.size()) + " is not a multiple of " + std::to_string(count));
    }
    *inferred = x.size() / count;
  }
  y.set_shape(sizes);
}

void broadcast_layout(const opdock::Meta& x, opdock::MetaOut& y, Shape shape) {
  check_sizes(shape, x);
  const int64_t new_axes = shape.size() - x.rank();
  if (new_axes < 0) refuse(shape, x, "it has fewer axes");
  std::vector<int64_t> sizes(shape.begin(), shape.end()), strides(sizes.size(), 0);
  for (int64_t axis = 0; axis < new_axes; ++axis) {
    if (sizes[axis] == -1) refuse(shape, x, "a new axis cannot have size -1");
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    int64_t& size = sizes[new_axes + axis];
    if (size == -1 || size == x.dim(axis)) {
      size = x.dim(axis);
      strides[new_axes + axis] = x.stride(axis);
    } else if (x.dim(axis) != 1) {
      refuse(shape, x,
             "axis " + std::to_string(axis) + " of x is neither 1 nor " + std::to_string(size));
    }
  }
  y.set_shape(sizes).set_strides(strides);
}
