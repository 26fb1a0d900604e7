#pragma once

#include <string_view>

template <class T>
T bias_add(T x, T bias, std::string_view /*data_format*/) {
  return x + bias;
}
