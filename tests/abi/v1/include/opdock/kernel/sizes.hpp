// A shape or strides as an author writes them: in braces, or in any container of integers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

#include "../span.hpp"
#include "error.hpp"

namespace opdock {

class Sizes {
  // Lets `{rows, kept.size()}` mix signed and unsigned integers.
  struct Integer {
    template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
    Integer(T size) : value(static_cast<std::int64_t>(size)) {}

    std::int64_t value;
  };

 public:
  Sizes() = default;

  Sizes(std::initializer_list<Integer> sizes) {
    for (const Integer size : sizes) append(size);
  }

  template <class Range, class = decltype(Integer(*std::begin(std::declval<const Range&>())))>
  Sizes(const Range& sizes) {
    for (const Integer size : sizes) append(size);
  }

  std::int32_t rank() const { return rank_; }
  const std::int64_t* data() const { return values_; }

 private:
  void append(Integer size) {
    if (rank_ == OPDOCK_MAX_RANK) {
      throw KernelError(OPDOCK_VALUE_ERROR,
                        "a tensor has at most " + std::to_string(OPDOCK_MAX_RANK) + " axes");
    }
    values_[rank_++] = size.value;
  }

  std::int32_t rank_ = 0;
  std::int64_t values_[OPDOCK_MAX_RANK] = {};
};

}  // namespace opdock
