// Elements of any dtype, and conversions between them.
#pragma once

#include <initializer_list>

#include "api.hpp"

namespace stand_in {

/// An element. `real` always holds its value; `integer` holds it exactly for integers and bools.
struct Number {
  double real = 0;
  int64_t integer = 0;
};

inline Number from_real(double value) { return {value, 0}; }
inline Number from_integer(int64_t value) { return {double(value), value}; }
inline Number from_wrapped(uint64_t value) { return from_integer(int64_t(value)); }

/// A set of dtypes, one bit each.
using DataTypes = uint32_t;

constexpr DataTypes types(std::initializer_list<DataType> members) {
  DataTypes set = 0;
  for (DataType member : members) set |= DataTypes{1} << member;
  return set;
}

inline constexpr DataTypes core_floats = types({float32, float16, bfloat16});
inline constexpr DataTypes floats = core_floats | types({float64});
inline constexpr DataTypes integers = types({int8, uint8, int16, int32, int64});
inline constexpr DataTypes usual_types = floats | integers | types({boolean});
inline constexpr DataTypes all_types = usual_types | types({uint16, uint32, uint64});

constexpr bool contains(DataTypes set, DataType type) {
  return type >= 0 && type < 32 && (set >> type & 1);
}
constexpr bool is_float(DataType type) { return contains(floats, type); }

size_t size_of(DataType type);
DataType promote(DataType a, DataType b);

Number load(DataType type, const void* element);

/// Rounds a float, by way of float32 for the halves, and wraps an integer.
void store(DataType type, void* element, Number value);
Number rounded(DataType type, Number value);

/// What aclnnCast does. Where CANN promises no value, the result is junk.
Number convert(DataType from, DataType to, Number value);

}  // namespace stand_in
