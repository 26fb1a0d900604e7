// Runs a piece of a CPU kernel as vector code. Plugins are otherwise built for the baseline.
#pragma once

#include <opdock/abi.h>

#ifdef __x86_64__
#define OPDOCK_TARGET_AVX2 __attribute__((target("avx2,fma,f16c")))
#define OPDOCK_TARGET_AVX512 \
  __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,f16c")))
#endif

/// Before a loop whose iterations touch no memory that another one writes, so that the compiler
/// vectorises it without first comparing its pointers.
#ifdef __clang__
#define OPDOCK_INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define OPDOCK_INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

namespace opdock {
namespace detail {

// Each takes the body into itself, so no function that the baseline shares gets wider code.
#ifdef __x86_64__
template <class Body>
OPDOCK_TARGET_AVX2 __attribute__((flatten)) void run_with_avx2(Body body) {
  body();
}

template <class Body>
OPDOCK_TARGET_AVX512 __attribute__((flatten)) void run_with_avx512(Body body) {
  body();
}
#endif

}  // namespace detail

/// Calls `body()`, compiled for the given OPDOCK_ISA_ level, which the CPU must have.
template <class Body>
void with_isa([[maybe_unused]] uint32_t isa, Body body) {
#ifdef __x86_64__
  if (isa >= OPDOCK_ISA_AVX512) return detail::run_with_avx512(body);
  if (isa == OPDOCK_ISA_AVX2) return detail::run_with_avx2(body);
#endif
  body();
}

}  // namespace opdock
