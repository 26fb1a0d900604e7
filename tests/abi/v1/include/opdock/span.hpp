// A read-only array: a list attribute or a shape. It compiles for the GPU too.
#pragma once

#include <cstdint>

// Marks what nvcc compiles for both sides. Element functions need no mark.
#ifdef __CUDACC__
#define OPDOCK_HOST_DEVICE __host__ __device__
#else
#define OPDOCK_HOST_DEVICE
#endif

namespace opdock {

/// Does not own its elements, which stay valid until the kernel returns.
template <class T>
class Span {
 public:
  using value_type = T;

  Span() = default;
  OPDOCK_HOST_DEVICE constexpr Span(const T* data, std::int64_t size) : data_(data), size_(size) {}

  OPDOCK_HOST_DEVICE constexpr const T* data() const { return data_; }
  OPDOCK_HOST_DEVICE constexpr std::int64_t size() const { return size_; }
  OPDOCK_HOST_DEVICE constexpr bool empty() const { return size_ == 0; }
  OPDOCK_HOST_DEVICE constexpr const T* begin() const { return data_; }
  OPDOCK_HOST_DEVICE constexpr const T* end() const { return data_ + size_; }
  OPDOCK_HOST_DEVICE constexpr const T& front() const { return data_[0]; }
  OPDOCK_HOST_DEVICE constexpr const T& back() const { return data_[size_ - 1]; }
  OPDOCK_HOST_DEVICE constexpr const T& operator[](std::int64_t index) const {
    return data_[index];
  }

 private:
  const T* data_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace opdock
