// The loop around an element function, once per instruction set.
#pragma once

#include "../isa.hpp"
#include "boundary.hpp"
#include "element.hpp"

#ifdef __clang__
// A loop that cannot be vectorised is still right, and the callee's braces are meant.
#pragma clang diagnostic ignored "-Wpass-failed"
#pragma clang diagnostic ignored "-Wbraced-scalar-init"
#endif

namespace opdock::detail {

template <class Bound>
struct SpanLoop;

template <class Callee, class TemplateArguments, class... Reads, class... Writes, class... Attrs>
struct SpanLoop<
    BoundElement<Callee, TemplateArguments, Types<Reads...>, Types<Writes...>, Types<Attrs...>>> {
  using Bound =
      BoundElement<Callee, TemplateArguments, Types<Reads...>, Types<Writes...>, Types<Attrs...>>;

  // An output is an input or apart from it, so no iteration depends on another.
  [[gnu::always_inline]] static void loop(std::int64_t count, typename Reads::Array... inputs,
                                          typename Writes::Array... outputs,
                                          typename Attrs::Passed... attrs) {
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (std::int64_t at = 0; at < count; ++at) Bound::apply(at, inputs..., outputs..., attrs...);
  }

  [[gnu::always_inline]] static OpdockStatus run(
      void* const* operands, std::int64_t count,
      [[maybe_unused]] const OpdockAttr* const* attrs) noexcept {
    try {
      loop(count, Reads::array(operands)..., Writes::array(operands)..., Attrs::read(attrs)...);
      return OPDOCK_OK;
    } catch (...) {
      return report_exception();
    }
  }

  // Only these wrappers are built for more than the baseline. A helper that is not inlined into
  // them stays baseline code, so the linker cannot hand AVX code to a CPU without it.
  [[gnu::flatten]] static OpdockStatus baseline(void* const* operands, std::int64_t count,
                                                const OpdockAttr* const* attrs) {
    return run(operands, count, attrs);
  }

#ifdef __x86_64__
  [[gnu::flatten]] OPDOCK_TARGET_AVX2 static OpdockStatus avx2(void* const* operands,
                                                               std::int64_t count,
                                                               const OpdockAttr* const* attrs) {
    return run(operands, count, attrs);
  }

  [[gnu::flatten]] OPDOCK_TARGET_AVX512 static OpdockStatus avx512(void* const* operands,
                                                                   std::int64_t count,
                                                                   const OpdockAttr* const* attrs) {
    return run(operands, count, attrs);
  }

  static constexpr SpanSet spans() {
    return {{ baseline, avx2, avx512 }};
  }
#else
  static constexpr SpanSet spans() { return {{baseline}}; }
#endif
};

template <class Function>
constexpr SpanSet spans_of() {
  if constexpr (Function::matches) {
    return SpanLoop<typename Function::Bound>::spans();
  } else {
    return {};
  }
}

}  // namespace opdock::detail
