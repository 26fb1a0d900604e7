// float16 and bfloat16 as they are stored. Arithmetic on them is done in float.
#pragma once

#include <opdock/math/arithmetic.hpp>

namespace opdock {
namespace detail {

// The conversions round to nearest even, and have no branches, so loops over them vectorise.

struct Float16Encoding {
  static OPDOCK_INLINE float decode(std::uint16_t bits) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    constexpr std::uint32_t bias_gap = (127 - 15) << 23;
    const std::uint32_t wide = bits;
    const std::uint32_t moved = (wide & 0x7fff) << 13;
    const std::uint32_t normal = moved + (moved >= 0x7c00 << 13 ? 2 * bias_gap : bias_gap);
    const float denormal = static_cast<float>(static_cast<std::int32_t>(moved)) * 0x1p-37F;
    const std::uint32_t magnitude = moved < 0x400 << 13 ? bits_of(denormal) : normal;
    return reinterpret_bits<float>(magnitude | (wide & 0x8000) << 16);
#endif
  }

  static OPDOCK_INLINE std::uint16_t encode(float value) {
#ifdef __CUDA_ARCH__
    std::uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    constexpr std::uint32_t bias_gap = (127 - 15) << 23;
    const float magnitude = opdock::abs(value);
    const std::uint32_t bits = bits_of(magnitude);
    const std::uint32_t normal = (bits - bias_gap + 0xfff + (bits >> 13 & 1)) >> 13;
    // Floats near 0.5 are as far apart as float16's denormals, so the sum does the rounding.
    const std::uint32_t denormal = bits_of(magnitude + 0.5F) - bits_of(0.5F);
    const std::uint32_t finite = magnitude < 0x1p-14F ? denormal : normal;
    const std::uint32_t special = opdock::isnan(value) ? 0x7e00 | (bits >> 13 & 0x3ff) : 0x7c00;
    const std::uint32_t sign = bits_of(value) >> 16 & 0x8000;
    return static_cast<std::uint16_t>(sign | (magnitude < 0x1p16F ? finite : special));
#endif
  }
};

struct BFloat16Encoding {
  static OPDOCK_INLINE float decode(std::uint16_t bits) {
    return reinterpret_bits<float>(static_cast<std::uint32_t>(bits) << 16);
  }

  static OPDOCK_INLINE std::uint16_t encode(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    std::uint16_t bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const std::uint32_t bits = bits_of(value);
    const std::uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    return static_cast<std::uint16_t>((opdock::isnan(value) ? bits | 0x400000 : rounded) >> 16);
#endif
  }
};

/// Converts to float by itself, and from any number with one rounding.
template <class Encoding>
struct ShortFloat {
  std::uint16_t bits;

  ShortFloat() = default;

  template <class Number, class = decltype(Number() * 1.0F)>
  OPDOCK_INLINE ShortFloat(Number value) : bits(Encoding::encode(round_to_odd(value))) {}

  static OPDOCK_INLINE ShortFloat from_bits(std::uint16_t bits) {
    ShortFloat value;
    value.bits = bits;
    return value;
  }

  OPDOCK_INLINE operator float() const { return Encoding::decode(bits); }

  template <class Number>
  OPDOCK_INLINE ShortFloat& operator+=(Number other) {
    return *this = *this + other;
  }
  template <class Number>
  OPDOCK_INLINE ShortFloat& operator-=(Number other) {
    return *this = *this - other;
  }
  template <class Number>
  OPDOCK_INLINE ShortFloat& operator*=(Number other) {
    return *this = *this * other;
  }
  template <class Number>
  OPDOCK_INLINE ShortFloat& operator/=(Number other) {
    return *this = *this / other;
  }
};

}  // namespace detail

using half = detail::ShortFloat<detail::Float16Encoding>;
using bfloat16 = detail::ShortFloat<detail::BFloat16Encoding>;

}  // namespace opdock
