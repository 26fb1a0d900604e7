// The arguments of an `infer` function: tensors without data.
#pragma once

#include <optional>
#include <vector>

#include "tensors.hpp"

namespace opdock {

/// An input's shape, strides and dtype. False for an absent optional input.
class Meta : public detail::TensorView {
 public:
  using TensorView::TensorView;

  /// In elements. A negative axis counts from the end.
  std::int64_t stride(std::int64_t axis) const { return strides()[from_start(axis)]; }
  Span<std::int64_t> strides() const { return {*this ? tensor()->strides : nullptr, rank()}; }

  OpdockDType dtype() const { return *this ? tensor()->dtype : OpdockDType{}; }
};

/// An output whose shape `infer` sets. Strides and an offset are for a `view_of` output alone.
class MetaOut {
 public:
  explicit MetaOut(const OpdockTensor* tensor) : tensor_(tensor) {}

  // A copy would take the settings and lose them.
  MetaOut(const MetaOut&) = delete;
  MetaOut& operator=(const MetaOut&) = delete;
  MetaOut(MetaOut&&) = default;
  MetaOut& operator=(MetaOut&&) = default;

  MetaOut& set_shape(const Sizes& shape) {
    shape_ = shape;
    return *this;
  }

  /// In elements. Without them, a view holds its input's elements in row-major order.
  MetaOut& set_strides(const Sizes& strides) {
    strides_ = strides;
    return *this;
  }

  /// In elements, from the input's first.
  MetaOut& set_offset(std::int64_t offset) {
    offset_ = offset;
    return *this;
  }

  /// The glue calls this once `infer` has returned.
  void hand_over(const OpdockCall* call) const {
    if (!shape_) {
      if (strides_ || offset_ != 0) fail("infer set strides or an offset, but no shape");
      return;
    }
    if (strides_ && strides_->rank() != shape_->rank()) {
      fail("infer set " + std::to_string(strides_->rank()) + " strides for a shape of rank " +
           std::to_string(shape_->rank()));
    }
    detail::throw_if_failed(detail::host->set_layout(call, tensor_, shape_->rank(), shape_->data(),
                                                     strides_ ? strides_->data() : nullptr,
                                                     offset_));
  }

 private:
  [[noreturn]] static void fail(const std::string& message) {
    throw KernelError(OPDOCK_VALUE_ERROR, message);
  }

  const OpdockTensor* tensor_;
  std::optional<Sizes> shape_, strides_;
  std::int64_t offset_ = 0;
};

/// A variadic output of `infer`.
template <>
class List<MetaOut> {
 public:
  using value_type = MetaOut;

  explicit List(std::vector<MetaOut>& items) : items_(&items) {}

  std::int64_t size() const { return static_cast<std::int64_t>(items_->size()); }
  bool empty() const { return items_->empty(); }
  MetaOut& operator[](std::int64_t index) const { return items_->at(index); }
  MetaOut* begin() const { return items_->data(); }
  MetaOut* end() const { return begin() + size(); }

 private:
  std::vector<MetaOut>* items_;
};

}  // namespace opdock
