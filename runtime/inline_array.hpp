#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

namespace opdock {

/// An uninitialised array of plain values that stays on the stack up to `Capacity` of them.
template <class T, size_t Capacity>
class InlineArray {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  explicit InlineArray(size_t size)
      : data_(size <= Capacity ? reinterpret_cast<T*>(local_)
                               : static_cast<T*>(::operator new(size * sizeof(T[1])))) {}
  ~InlineArray() {
    if (data_ != reinterpret_cast<T*>(local_)) ::operator delete(data_);
  }
  InlineArray(const InlineArray&) = delete;
  InlineArray& operator=(const InlineArray&) = delete;

  T* data() { return data_; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& operator[](size_t index) { return data_[index]; }

 private:
  T* data_;
  alignas(T) std::byte local_[sizeof(T[Capacity])];
};

}  // namespace opdock
