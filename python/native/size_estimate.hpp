#pragma once

#include <opdock/tensor.hpp>

#include <algorithm>

namespace opdock::python {

/// Guesses from the inputs whether an op runs long enough to let other Python threads in.
class SizeEstimate {
 public:
  /// `input` must outlive the next call.
  void add(const Tensor& input) {
    if (input.device().kind != DeviceKind::cpu) elements_ = large;
    if (input.size() <= 1) return;
    // Unequal shapes may broadcast to their product.
    const bool repeats = previous_ && std::ranges::equal(input.shape(), previous_->shape());
    const int64_t size = std::min(input.size(), large);
    elements_ = std::min(repeats ? elements_ + size : elements_ * size, large);
    previous_ = &input;
  }

  bool is_large() const { return elements_ >= large; }

 private:
  // Some microseconds of work, against the 50 ns that it takes to release the GIL.
  static constexpr int64_t large = 1 << 14;

  int64_t elements_ = 1;
  const Tensor* previous_ = nullptr;
};

inline bool is_large(std::span<const Tensor> inputs) {
  SizeEstimate size;
  for (const Tensor& input : inputs) size.add(input);
  return size.is_large();
}

}  // namespace opdock::python
