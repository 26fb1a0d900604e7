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

// Clang's `flatten` reaches only direct callees. GCC's reaches all, but behind an always_inline
// function it runs late, and then skips a callee that has been cloned for a constant argument.
#ifdef __clang__
#define OPDOCK_FLATTENED [[gnu::always_inline]]
#else
#define OPDOCK_FLATTENED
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
  OPDOCK_FLATTENED OPDOCK_INLINE_CALLEES static void loop(std::int64_t count,
                                                          typename Reads::Array... inputs,
                                                          typename Writes::Array... outputs,
                                                          typename Attrs::Passed... attrs) {
    OPDOCK_INDEPENDENT_ITERATIONS
    for (std::int64_t at = 0; at < count; ++at) Bound::apply(at, inputs..., outputs..., attrs...);
  }

  /// Reads the attributes in the list, one by one, and then runs the loop.
  template <class... Values>
  OPDOCK_FLATTENED static void start(Types<>, void* const* operands, std::int64_t count,
                                     const OpdockAttr* const* /*attrs*/, Values... passed) {
    loop(count, Reads::array(operands)..., Writes::array(operands)..., passed...);
  }

  template <class Next, class... Rest, class... Values>
  OPDOCK_FLATTENED static void start(Types<Next, Rest...>, void* const* operands,
                                     std::int64_t count, const OpdockAttr* const* attrs,
                                     Values... passed) {
    start(Types<Rest...>(), operands, count, attrs, passed..., Next::read(attrs));
  }

  // Each choice gets a loop in which it is a constant: comparing strings would stop vectorisation.
  template <class Reader, class Choice, class... Others, class... Rest, class... Values>
  OPDOCK_FLATTENED static void start(Types<ChoiceAttr<Reader, Choice, Others...>, Rest...>,
                                     void* const* operands, std::int64_t count,
                                     const OpdockAttr* const* attrs, Values... passed) {
    constexpr typename Reader::Passed choice{{Choice::text, sizeof(Choice::text) - 1}};
    if constexpr (sizeof...(Others) > 0) {
      if (Reader::read(attrs).value != choice.value) {
        return start(Types<ChoiceAttr<Reader, Others...>, Rest...>(), operands, count, attrs,
                     passed...);
      }
    }
    start(Types<Rest...>(), operands, count, attrs, passed..., choice);
  }

  OPDOCK_FLATTENED static OpdockStatus run(void* const* operands, std::int64_t count,
                                           const OpdockAttr* const* attrs) noexcept {
    try {
      start(Types<Attrs...>(), operands, count, attrs);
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
