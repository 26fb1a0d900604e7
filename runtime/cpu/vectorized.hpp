#pragma once

#include <opdock/isa.hpp>

#include "registry/host.hpp"

namespace opdock::cpu {

template <auto Function>
struct Versions;

template <class... Args, void (*Function)(Args...)>
struct Versions<Function> {
#ifdef __x86_64__
  OPDOCK_TARGET_AVX2 __attribute__((flatten)) static void avx2(Args... args) { Function(args...); }
  OPDOCK_TARGET_AVX512 __attribute__((flatten)) static void avx512(Args... args) {
    Function(args...);
  }
#endif
};

/// `Function`, compiled for the best instruction set of this CPU.
template <auto Function>
auto vectorized() {
#ifdef __x86_64__
  if (cpu_isa() >= OPDOCK_ISA_AVX512) return &Versions<Function>::avx512;
  if (cpu_isa() == OPDOCK_ISA_AVX2) return &Versions<Function>::avx2;
#endif
  return Function;
}

}  // namespace opdock::cpu
