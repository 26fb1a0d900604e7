#pragma once

#include <opdock/kernel.hpp>

/// The state of CountCalls, whose forward and backward kernels are in two sources.
template <class T>
class Counter {
 public:
  Counter(opdock::Context& /*ctx*/, int64_t start) : uses_(start) {
    if (start < 0) throw std::invalid_argument("a counter cannot start below zero");
  }

  void scale(opdock::In<T> from, opdock::Out<T> to) {
    ++uses_;
    for (int64_t at = 0; at < from.size(); ++at) to[at] = from[at] * T(uses_);
  }

 private:
  int64_t uses_;
};
