#include "functions.hpp"

#include <opdock/isa.hpp>
#include <opdock/math.hpp>

namespace opdock::test {
namespace {

template <class T, int isa, class Element>
void loop(const T* x, const T* y, T* result, int64_t count) {
  with_isa(isa, [=] {
    for (int64_t i = 0; i < count; ++i) result[i] = Element()(x[i], y[i]);
  });
}

template <class T, class Element, class Reference>
Function<T> make_function(const char* name, Element, Reference reference) {
  Function<T> function{name, {loop<T, OPDOCK_ISA_BASELINE, Element>}, reference};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) function.loops.push_back(loop<T, OPDOCK_ISA_AVX2, Element>);
  if (__builtin_cpu_supports("avx512vl")) {
    function.loops.push_back(loop<T, OPDOCK_ISA_AVX512, Element>);
  }
#endif
  return function;
}

}  // namespace

#define UNARY(name, reference)                       \
  make_function<T>(                                  \
      #name, [](T x, T) { return opdock::name(x); }, \
      [](Wider<T> x, Wider<T>) { return reference; })

template <class T>
std::vector<Function<T>> functions() {
  return {UNARY(exp, std::exp(x)),
          UNARY(exp2, std::exp2(x)),
          UNARY(expm1, std::expm1(x)),
          UNARY(tanh, std::tanh(x)),
          UNARY(sigmoid, 1 / (1 + std::exp(-x))),
          UNARY(log, std::log(x)),
          UNARY(log2, std::log2(x)),
          UNARY(log1p, std::log1p(x)),
          UNARY(erf, std::erf(x)),
          UNARY(erfc, std::erfc(x)),
          UNARY(sin, std::sin(x)),
          UNARY(cos, std::cos(x)),
          UNARY(rsqrt, 1 / std::sqrt(x)),
          make_function<T>(
              "pow", [](T x, T y) { return opdock::pow(x, y); },
              [](Wider<T> x, Wider<T> y) { return std::pow(x, y); })};
}

template std::vector<Function<float>> functions();
template std::vector<Function<double>> functions();

}  // namespace opdock::test
