#include "cli/elements.hpp"

#include <fmt/core.h>

#include <cmath>

#include "schema/text.hpp"

namespace opdock::cli {
namespace {

template <class Number>
void set_number(const Tensor& tensor, int64_t index, Number value) {
  with_elements(tensor.dtype(), tensor.data(), [&]<class T>(T* data) { data[index] = T(value); });
}

void append_nested(std::string& text, const Tensor& tensor, int axis, int64_t first, int64_t edge) {
  if (axis == tensor.rank()) {
    text += element_text(tensor, first);
    return;
  }
  const int64_t size = tensor.shape()[axis];
  text += '[';
  for (int64_t index = 0; index < size; ++index) {
    if (index > 0) text += ", ";
    if (index == edge && size > 2 * edge) {
      text += "..., ";
      index = size - edge;
    }
    append_nested(text, tensor, axis + 1, first * size + index, edge);
  }
  text += ']';
}

}  // namespace

int64_t integer_at(const Tensor& tensor, int64_t index) {
  return with_elements(tensor.dtype(), tensor.data(),
                       [&](auto* data) { return int64_t(data[index]); });
}

void set_real(const Tensor& tensor, int64_t index, double value) {
  set_number(tensor, index, value);
}

void set_integer(const Tensor& tensor, int64_t index, int64_t value) {
  set_number(tensor, index, value);
}

std::pair<int64_t, int64_t> integer_limits(DType dtype) {
  if (dtype == DType::bool_) return {0, 1};
  if (dtype == DType::uint8) return {0, UINT8_MAX};
  const int64_t highest = INT64_MAX >> (64 - 8 * size_of(dtype));
  return {-highest - 1, highest};
}

Tensor copy_to_cpu(const Tensor& tensor) {
  Tensor copy = Tensor::empty(tensor.shape(), tensor.dtype());
  if (copy.size() > 0) tensor.copy_to_host(copy.data());
  return copy;
}

std::string element_text(const Tensor& tensor, int64_t index, bool as_json) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::bool_) return integer_at(tensor, index) ? "true" : "false";
  if (is_integer(dtype)) return std::to_string(integer_at(tensor, index));
  const double value = real_at(tensor, index);
  if (!std::isfinite(value)) {
    const char* word = std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return as_json ? fmt::format("\"{}\"", word) : word;
  }
  std::string text =
      dtype == DType::float64 ? fmt::format("{}", value) : fmt::format("{}", float(value));
  // A reader would take "-0" for an integer, and drop the sign.
  if (as_json && text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

std::string nested_text(const Tensor& tensor, int64_t limit) {
  if (tensor.size() == 0) return "[]";
  std::string text;
  append_nested(text, tensor, 0, 0, tensor.size() > limit ? 3 : tensor.size());
  return text;
}

std::string type_text(const Tensor& tensor) {
  return std::string(name_of(tensor.dtype())) + format_shape(tensor.shape());
}

}  // namespace opdock::cli
