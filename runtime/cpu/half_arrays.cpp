#include "runtime/cpu/half_arrays.hpp"

#include <opdock/half.hpp>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "runtime/cpu/vectorized.hpp"

namespace opdock::cpu {
namespace {

template <class From, class Half, class To>
void convert(const void* from, void* to, int64_t count) {
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
#pragma GCC ivdep
  for (int64_t index = 0; index < count; ++index) target[index] = To(Half(source[index]));
}

template <class Half>
HalfArrays in_software() {
  return {vectorized<convert<Half, Half, float>>(), vectorized<convert<float, Half, Half>>(),
          vectorized<convert<float, Half, float>>()};
}

#ifdef __x86_64__
constexpr int to_nearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

template <class From, class To>
OPDOCK_TARGET_AVX2 void convert_avx2(const void* from, void* to, int64_t count) {
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
  for (; count >= 8; count -= 8, source += 8, target += 8) {
    __m128i halves;
    if constexpr (std::is_same_v<From, float>) {
      halves = _mm256_cvtps_ph(_mm256_loadu_ps(source), to_nearest);
    } else {
      halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
    }
    if constexpr (std::is_same_v<To, float>) {
      _mm256_storeu_ps(target, _mm256_cvtph_ps(halves));
    } else {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(target), halves);
    }
  }
  convert<From, half, To>(source, target, count);
}

template <class From, class To>
OPDOCK_TARGET_AVX512 inline void convert_lanes(const From* source, To* target, __mmask16 lanes) {
  __m256i halves;
  if constexpr (std::is_same_v<From, float>) {
    halves = _mm512_maskz_cvtps_ph(lanes, _mm512_maskz_loadu_ps(lanes, source), to_nearest);
  } else {
    halves = _mm256_maskz_loadu_epi16(lanes, source);
  }
  if constexpr (std::is_same_v<To, float>) {
    _mm512_mask_storeu_ps(target, lanes, _mm512_maskz_cvtph_ps(lanes, halves));
  } else {
    _mm256_mask_storeu_epi16(target, lanes, halves);
  }
}

template <class From, class To>
OPDOCK_TARGET_AVX512 void convert_avx512(const void* from, void* to, int64_t count) {
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
#pragma GCC unroll 4
  for (; count >= 16; count -= 16, source += 16, target += 16)
    convert_lanes(source, target, 0xFFFF);
  if (count > 0) convert_lanes(source, target, __mmask16((1U << count) - 1));
}
#endif

}  // namespace

HalfArrays half_arrays(DType dtype) {
  if (dtype == DType::bfloat16) return in_software<bfloat16>();
  if (dtype != DType::float16) return {};
#ifdef __x86_64__
  if (cpu_isa() >= OPDOCK_ISA_AVX512) {
    return {convert_avx512<half, float>, convert_avx512<float, half>, convert_avx512<float, float>};
  }
  if (cpu_isa() == OPDOCK_ISA_AVX2) {
    return {convert_avx2<half, float>, convert_avx2<float, half>, convert_avx2<float, float>};
  }
#endif
  return in_software<half>();
}

}  // namespace opdock::cpu
