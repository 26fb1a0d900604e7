#include "numbers.hpp"

#include <cmath>
#include <cstring>
#include <limits>

namespace stand_in {
namespace {

constexpr int64_t junk_integer = 0x7b7b7b7b7b7b7b7b;

template <class T>
T read(const void* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void write(void* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

float decode_float16(uint16_t bits) {
  const uint32_t exponent = bits >> 10 & 31;
  const uint32_t fraction = bits & 1023;
  const uint32_t wide = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
  const float magnitude = exponent == 0 ? float(fraction) * 0x1p-24f : read<float>(&wide);
  return bits >> 15 ? -magnitude : magnitude;
}

uint32_t shift_to_nearest_even(uint32_t bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

uint16_t encode_float16(float value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return 0x7e00;
  if (magnitude >= 65520) return sign | 0x7c00;
  if (magnitude < 0x1p-14f) return sign | uint32_t(std::nearbyint(magnitude * 0x1p24f));
  return sign | shift_to_nearest_even(read<uint32_t>(&magnitude) - (112u << 23), 13);
}

uint16_t encode_bfloat16(float value) {
  return std::isnan(value) ? 0x7fc0 : shift_to_nearest_even(read<uint32_t>(&value), 16);
}

Number float_to_integer(DataType to, double value) {
  if (std::isnan(value)) return {};
  const double whole = std::trunc(value);
  if (whole < -0x1p63 || whole >= 0x1p63) return from_integer(junk_integer);
  const Number result = from_integer(int64_t(whole));
  return rounded(to, result).integer == result.integer ? result : from_integer(junk_integer);
}

}  // namespace

size_t size_of(DataType type) {
  if (contains(types({int8, uint8, boolean}), type)) return 1;
  if (contains(types({int16, uint16, float16, bfloat16}), type)) return 2;
  return contains(types({int32, uint32, float32}), type) ? 4 : 8;
}

DataType promote(DataType a, DataType b) {
  if (a == b || b == boolean) return a;
  if (a == boolean) return b;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (size_of(a) != size_of(b)) return size_of(a) > size_of(b) ? a : b;
  return is_float(a) ? float32 : size_of(a) == 1 ? int16 : int64;
}

Number load(DataType type, const void* element) {
  switch (type) {
    case float16: return from_real(decode_float16(read<uint16_t>(element)));
    case bfloat16: {
      const uint32_t bits = uint32_t{read<uint16_t>(element)} << 16;
      return from_real(read<float>(&bits));
    }
    case float32: return from_real(read<float>(element));
    case float64: return from_real(read<double>(element));
    case int8: return from_integer(read<int8_t>(element));
    case int16: return from_integer(read<int16_t>(element));
    case int32: return from_integer(read<int32_t>(element));
    case int64: return from_integer(read<int64_t>(element));
    case uint8: return from_integer(read<uint8_t>(element));
    case uint16: return from_integer(read<uint16_t>(element));
    case uint32: return from_integer(read<uint32_t>(element));
    case uint64: return {double(read<uint64_t>(element)), read<int64_t>(element)};
    case boolean: return from_integer(read<uint8_t>(element) != 0);
  }
  return {};
}

void store(DataType type, void* element, Number value) {
  switch (type) {
    case float16: return write(element, encode_float16(float(value.real)));
    case bfloat16: return write(element, encode_bfloat16(float(value.real)));
    case float32: return write(element, float(value.real));
    case float64: return write(element, value.real);
    case boolean: return write(element, uint8_t{value.real != 0});
    default: std::memcpy(element, &value.integer, size_of(type));
  }
}

Number rounded(DataType type, Number value) {
  uint64_t element = 0;
  store(type, &element, value);
  return load(type, &element);
}

Number convert(DataType from, DataType to, Number value) {
  if (from == to) return value;
  if (to == boolean) return from_integer(value.real != 0);
  if (is_float(from) && !is_float(to)) {
    value = float_to_integer(to, value.real);
  } else if (from == int64 && is_float(to) && to != float64) {
    value = from_real(float(value.integer));
  } else if (from == int32 && to == int8 && (value.integer <= -2048 || value.integer >= 1920)) {
    value = from_integer(junk_integer);
  }
  return rounded(to, value);
}

}  // namespace stand_in
