#pragma once

#include <opdock/math.hpp>
#include <opdock/span.hpp>
#include <opdock/tuple.hpp>
#include <string_view>

// Other plugins have a function of this name, which must not be taken for it.
template <class T>
T square(T x) {
  return x * x * x;
}

template <class T>
T same(T x) {
  return x;
}

template <class T>
opdock::Tuple<T, int64_t> with_attrs(T x, T scale, int64_t shift, bool negate,
                                     opdock::Span<double> weights, opdock::Span<int64_t> offsets,
                                     std::string_view text) {
  T y = x * scale + T(shift);
  for (const double weight : weights) y += T(weight);
  for (const int64_t offset : offsets) y += T(offset);
  int64_t text_sum = 0;
  for (size_t i = 0; i < text.size(); ++i) text_sum += static_cast<unsigned char>(text[i]);
  return {negate ? -y : y, text_sum};
}
