// The elements of row-major CPU tensors, read and written without any op.
#pragma once

#include <opdock/half.hpp>
#include <opdock/tensor.hpp>

namespace opdock::cli {

/// Calls `work` with a pointer to the first element, in its stored type.
template <class Work>
decltype(auto) with_elements(DType dtype, void* data, const Work& work) {
  switch (dtype) {
    case DType::bool_: return work(static_cast<bool*>(data));
    case DType::int8: return work(static_cast<int8_t*>(data));
    case DType::int16: return work(static_cast<int16_t*>(data));
    case DType::int32: return work(static_cast<int32_t*>(data));
    case DType::int64: return work(static_cast<int64_t*>(data));
    case DType::uint8: return work(static_cast<uint8_t*>(data));
    case DType::float16: return work(static_cast<half*>(data));
    case DType::bfloat16: return work(static_cast<bfloat16*>(data));
    case DType::float32: return work(static_cast<float*>(data));
    case DType::float64: break;
  }
  return work(static_cast<double*>(data));
}

inline double real_at(const Tensor& tensor, int64_t index) {
  return with_elements(tensor.dtype(), tensor.data(),
                       [&](auto* data) { return double(data[index]); });
}

/// For an integer or bool tensor.
int64_t integer_at(const Tensor& tensor, int64_t index);

/// An integer dtype must be able to hold the value.
void set_real(const Tensor& tensor, int64_t index, double value);
void set_integer(const Tensor& tensor, int64_t index, int64_t value);

/// The lowest and the highest value of an integer dtype or of bool.
std::pair<int64_t, int64_t> integer_limits(DType dtype);

/// A row-major copy on the CPU, of a tensor with any strides and on any device.
Tensor copy_to_cpu(const Tensor& tensor);

/// The shortest text that reads back as the same element. JSON has no numbers for NaN and the
/// infinities, so there they are the strings "NaN", "Infinity" and "-Infinity".
std::string element_text(const Tensor& tensor, int64_t index, bool as_json = false);

/// "[[1, 2], [3, 4]]", with "..." for the middle of long axes when there are more than `limit`
/// elements.
std::string nested_text(const Tensor& tensor, int64_t limit);

/// "float32[2,3]"
std::string type_text(const Tensor& tensor);

}  // namespace opdock::cli
