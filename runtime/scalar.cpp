#include "runtime/scalar.hpp"

#include <opdock/half.hpp>

#include <cstring>
#include <utility>

#include "schema/fail.hpp"

namespace opdock {
namespace {

template <class T>
void store(void* operand, T value) {
  std::memcpy(operand, &value, sizeof value);
}

template <class Integer, class T>
void store_integer(const ScalarConversion& conversion, void* operand, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    fail(ErrorKind::type, "{}: the scalar {} is a float, expected an int for {}",
         conversion.op_name, value, name_of(conversion.to));
  } else if (!std::in_range<Integer>(int64_t{value})) {
    fail(ErrorKind::value, "{}: the scalar {} does not fit {}", conversion.op_name, value,
         name_of(conversion.to));
  } else {
    store(operand, Integer(value));
  }
}

template <class T>
void convert(const ScalarConversion& conversion, T value, void* operand) {
  switch (conversion.to) {
    case DType::bool_: return store(operand, value != T{});
    case DType::int8: return store_integer<int8_t>(conversion, operand, value);
    case DType::int16: return store_integer<int16_t>(conversion, operand, value);
    case DType::int32: return store_integer<int32_t>(conversion, operand, value);
    case DType::int64: return store_integer<int64_t>(conversion, operand, value);
    case DType::uint8: return store_integer<uint8_t>(conversion, operand, value);
    case DType::float16:
      return store(operand, conversion.rounds ? float(half(value)) : float(value));
    case DType::bfloat16:
      return store(operand, conversion.rounds ? float(bfloat16(value)) : float(value));
    case DType::float32: return store(operand, float(value));
    case DType::float64: return store(operand, double(value));
  }
}

}  // namespace

void ScalarConversion::apply(const void* scalar, void* operand) const {
  if (from == DType::float64) return convert(*this, *static_cast<const double*>(scalar), operand);
  const int64_t integer = from == DType::int64 ? *static_cast<const int64_t*>(scalar)
                                               : *static_cast<const bool*>(scalar);
  convert(*this, integer, operand);
}

}  // namespace opdock
