// How generated code finds out whether an author's function fits its schema, and calls it.
// It compiles for the GPU too.
#pragma once

#include <cstdint>

#include "../math/traits.hpp"
#include "../span.hpp"

// Clang's `flatten` reaches only direct callees, so each step from a loop to the author's function
// passes it on.
#ifdef __clang__
#define OPDOCK_INLINE_CALLEES [[gnu::flatten]]
#else
#define OPDOCK_INLINE_CALLEES
#endif

namespace opdock::detail {

template <class... Members>
struct Types {};

template <class T, class... Members>
inline constexpr bool one_of = (is_same_type<T, Members> || ...);

template <bool condition>
struct Require {};
template <>
struct Require<true> {
  using type = void;
};

template <class T>
T&& unevaluated();

template <class T>
T copy_of(T value);

/// Converts to T alone, so that a parameter of another type is a mismatch and not a silent cast.
template <class T>
struct Exactly {
  T value;

  template <class To, class = typename Require<is_same_type<To, T>>::type>
  constexpr operator To() const {
    return value;
  }
};

/// The attribute at `index` in the schema. `Raw` is any struct with OpdockAttr's value fields.
template <int index, class T>
struct Attr {
  using Passed = Exactly<T>;

  template <class Raw>
  static Passed read(const Raw* const* attrs) {
    const Raw& raw = *attrs[index];
    if constexpr (one_of<T, bool, std::int64_t>) {
      return {static_cast<T>(raw.integer)};
    } else if constexpr (is_same_type<T, double>) {
      return {raw.real};
    } else if constexpr (sizeof(T) == 4) {  // OpdockDType, which a GPU text cannot name
      return {T{std::uint8_t(raw.integer), std::uint8_t(raw.integer >> 8), 1}};
    } else {
      return {T(static_cast<decltype(T().data())>(raw.data), raw.count)};
    }
  }
};

/// In place of a list of template arguments: the function is named without any.
struct Plain {};

/// One way to call a function. The glue lists those that the schema allows, and the first that
/// fits is taken.
template <class TemplateArguments, class... Attrs>
struct Form {};

struct Mismatch {
  static constexpr bool matches = false;
};

template <class Callee, class TemplateArguments, class Arguments, class = void>
struct Returned {
  using type = Mismatch;
};
template <class Callee, class TemplateArguments, class... Arguments>
struct Returned<Callee, TemplateArguments, Types<Arguments...>,
                decltype(void(
                    Callee::opdock_call(TemplateArguments(), unevaluated<Arguments&>()...)))> {
  using type = decltype(Callee::opdock_call(TemplateArguments(), unevaluated<Arguments&>()...));
};

/// The first candidate whose `matches` is true. Later ones are not instantiated.
template <class... Candidates>
struct FirstMatch {
  using type = Mismatch;
};
template <class Candidate>
struct Found {
  using type = Candidate;
};
template <class Candidate, class... Others>
struct FirstMatch<Candidate, Others...>
    : If<Candidate::matches, Found<Candidate>, FirstMatch<Others...>> {};

template <class... Functions>
inline constexpr bool all_match = (Functions::matches && ...);

template <class... Ignored>
struct NoArgument {};

}  // namespace opdock::detail

// Wraps the overloads of `function` in the type `Callee`, which calls them with `arguments`, an
// expansion of `opdock_value`. The added overload never fits: it lets `function<T>` parse when the
// author's is missing or is no template, so that the glue's own message is the only error. The
// parentheses keep functions of namespace opdock out of the lookup, and `opdock_generated` keeps
// the author's unnamed namespace from hiding the added overload.
#define OPDOCK_CALLEE(Callee, function, as_result, arguments)                             \
  template <class... opdock_types>                                                        \
  void function(typename opdock::detail::NoArgument<opdock_types...>::type);              \
  namespace opdock_generated {                                                            \
  namespace {                                                                             \
  struct Callee {                                                                         \
    template <class... opdock_types, class... opdock_argument>                            \
    OPDOCK_INLINE_CALLEES static auto opdock_call(opdock::detail::Types<opdock_types...>, \
                                                  opdock_argument&&... opdock_value)      \
        -> decltype(as_result((function<opdock_types...>)(arguments))) {                  \
      return (function<opdock_types...>)(arguments);                                      \
    }                                                                                     \
    template <class... opdock_argument>                                                   \
    OPDOCK_INLINE_CALLEES static auto opdock_call(opdock::detail::Plain,                  \
                                                  opdock_argument&&... opdock_value)      \
        -> decltype(as_result((function)(arguments))) {                                   \
      return (function)(arguments);                                                       \
    }                                                                                     \
  };                                                                                      \
  }                                                                                       \
  }                                                                                       \
  using opdock_generated::Callee;

// Braces stop a template from deducing the type of a proxy in place of the value's.
#define OPDOCK_ELEMENT_CALLEE(Callee, function) \
  OPDOCK_CALLEE(Callee, function, opdock::detail::copy_of, {opdock_value}...)

#define OPDOCK_GENERAL_CALLEE(Callee, function) OPDOCK_CALLEE(Callee, function, , opdock_value...)
