// The tensor arguments of a general kernel. They own nothing, and are cheap to copy.
#pragma once

#include <cstdint>
#include <iterator>

#include "../span.hpp"
#include "error.hpp"
#include "sizes.hpp"

namespace opdock {
namespace detail {

/// Holds its own copy of the shape, so that it works as an argument of a __global__ function.
class TensorView {
 public:
  TensorView() = default;

  TensorView(const OpdockCall* /*call*/, const OpdockTensor* tensor) : tensor_(tensor) {
    if (tensor == nullptr) return;
    rank_ = tensor->rank;
    size_ = 1;
    for (std::int64_t axis = 0; axis < rank_; ++axis) {
      shape_[axis] = tensor->shape[axis];
      size_ *= shape_[axis];
    }
  }

  /// False for an absent optional input, and for a gradient that nobody needs.
  OPDOCK_HOST_DEVICE explicit operator bool() const { return tensor_ != nullptr; }

  /// The number of elements.
  OPDOCK_HOST_DEVICE std::int64_t size() const { return size_; }
  OPDOCK_HOST_DEVICE bool empty() const { return size_ == 0; }
  OPDOCK_HOST_DEVICE std::int64_t rank() const { return rank_; }

  /// A negative axis counts from the end.
  OPDOCK_HOST_DEVICE std::int64_t dim(std::int64_t axis) const { return shape_[from_start(axis)]; }

  OPDOCK_HOST_DEVICE Span<std::int64_t> shape() const {
#ifdef __CUDA_ARCH__
    return {shape_, rank_};
#else
    return {tensor_ != nullptr ? tensor_->shape : nullptr, rank_};
#endif
  }

  /// The C struct underneath, or null. Not for device code.
  const OpdockTensor* tensor() const { return tensor_; }

 protected:
  OPDOCK_HOST_DEVICE std::int64_t from_start(std::int64_t axis) const {
#ifndef __CUDA_ARCH__
    if (axis < -rank_ || axis >= rank_) throw_out_of_range("axis", axis, "a tensor of rank", rank_);
#endif
    return axis < 0 ? axis + rank_ : axis;
  }

 private:
  const OpdockTensor* tensor_ = nullptr;
  std::int64_t size_ = 0;
  std::int64_t rank_ = 0;
  std::int64_t shape_[OPDOCK_MAX_RANK] = {};
};

/// Dense and row-major.
template <class Item>
class DenseView : public TensorView {
 public:
  using value_type = std::remove_const_t<Item>;

  DenseView() = default;
  DenseView(const OpdockCall* call, const OpdockTensor* tensor)
      : TensorView(call, tensor),
        data_(tensor != nullptr ? static_cast<Item*>(tensor->data) : nullptr) {}

  OPDOCK_HOST_DEVICE Item* data() const { return data_; }
  OPDOCK_HOST_DEVICE Item* begin() const { return data_; }
  OPDOCK_HOST_DEVICE Item* end() const { return data_ + size(); }
  OPDOCK_HOST_DEVICE Item& operator[](std::int64_t index) const { return data_[index]; }

 private:
  Item* data_ = nullptr;
};

}  // namespace detail

/// An input.
template <class T>
class In : public detail::DenseView<const T> {
 public:
  using detail::DenseView<const T>::DenseView;
};

/// An output. Its memory is uninitialised.
template <class T>
class Out : public detail::DenseView<T> {
 public:
  using detail::DenseView<T>::DenseView;
};

/// A `mutable` input.
template <class T>
class InOut : public detail::DenseView<T> {
 public:
  using detail::DenseView<T>::DenseView;
};

/// An output with a "?" size. The kernel must allocate it, once.
template <class T>
class DynOut {
 public:
  DynOut(const OpdockCall* call, const OpdockTensor* tensor) : call_(call), tensor_(tensor) {}

  /// `shape` is the whole shape, not only the "?" sizes.
  Out<T> allocate(const Sizes& shape) const {
    detail::throw_if_failed(
        detail::host->allocate_output(call_, tensor_, shape.rank(), shape.data()));
    return {call_, tensor_};
  }

 private:
  const OpdockCall* call_;
  const OpdockTensor* tensor_;
};

/// A `variadic` argument. Not for device code.
template <class View>
class List {
 public:
  using value_type = View;

  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = View;
    using difference_type = std::int64_t;
    using pointer = void;
    using reference = const View;

    iterator(const OpdockCall* call, const OpdockTensor* const* at) : call_(call), at_(at) {}

    reference operator*() const { return {call_, *at_}; }
    bool operator==(const iterator& other) const { return at_ == other.at_; }
    bool operator!=(const iterator& other) const { return at_ != other.at_; }
    iterator operator++(int) { return {call_, at_++}; }
    iterator& operator++() {
      ++at_;
      return *this;
    }

   private:
    const OpdockCall* call_;
    const OpdockTensor* const* at_;
  };

  List(const OpdockCall* call, const OpdockArgument& argument)
      : call_(call), tensors_(argument.tensors), size_(argument.count) {}

  std::int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  explicit operator bool() const { return size_ != 0; }

  // The view is made on demand. It is const so that `auto&` can bind to it.
  const View operator[](std::int64_t index) const {
    if (index < 0 || index >= size_) detail::throw_out_of_range("index", index, "a list of", size_);
    return {call_, tensors_[index]};
  }

  iterator begin() const { return {call_, tensors_}; }
  iterator end() const { return {call_, tensors_ + size_}; }

 private:
  const OpdockCall* call_;
  const OpdockTensor* const* tensors_;
  std::int64_t size_;
};

}  // namespace opdock
