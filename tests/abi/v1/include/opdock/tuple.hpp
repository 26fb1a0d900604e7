// The results of an element function with several outputs. It compiles for the GPU too.
#pragma once

#include <cstddef>

namespace opdock {
namespace detail {

// Named members give structured bindings, for up to four values, without <tuple>.
template <class... Types>
struct Fields;

template <class A>
struct Fields<A> {
  A first;
};

template <class A, class B>
struct Fields<A, B> {
  A first;
  B second;
};

template <class A, class B, class C>
struct Fields<A, B, C> {
  A first;
  B second;
  C third;
};

template <class A, class B, class C, class D>
struct Fields<A, B, C, D> {
  A first;
  B second;
  C third;
  D fourth;
};

template <class A, class B, class C, class D, class... Rest>
struct Fields<A, B, C, D, Rest...> {
  constexpr Fields() = default;
  constexpr Fields(A a, B b, C c, D d, Rest... others)
      : first(a), second(b), third(c), fourth(d), rest{others...} {}

  A first{};
  B second{};
  C third{};
  D fourth{};
  Fields<Rest...> rest{};
};

template <std::size_t index, class Holder>
constexpr auto& field(Holder& holder) {
  if constexpr (index == 0) {
    return holder.first;
  } else if constexpr (index == 1) {
    return holder.second;
  } else if constexpr (index == 2) {
    return holder.third;
  } else if constexpr (index == 3) {
    return holder.fourth;
  } else {
    return field<index - 4>(holder.rest);
  }
}

}  // namespace detail

/// Make one with `return {a, b};` or `opdock::Tuple(a, b)`.
template <class... Types>
struct Tuple : detail::Fields<Types...> {
  constexpr Tuple() : detail::Fields<Types...>{} {}

  // Converts, so that `return {a + b, a - b};` works where C++ promotes int8 to int.
  template <class... Values, class = decltype((..., void(static_cast<Types>(Values()))))>
  constexpr Tuple(Values... values) : detail::Fields<Types...>{static_cast<Types>(values)...} {}
};

template <class... Values>
Tuple(Values...) -> Tuple<Values...>;

template <class... Values>
constexpr Tuple<Values...> make_tuple(Values... values) {
  return {values...};
}

template <std::size_t index, class... Types>
constexpr auto& get(Tuple<Types...>& tuple) {
  return detail::field<index>(tuple);
}

template <std::size_t index, class... Types>
constexpr const auto& get(const Tuple<Types...>& tuple) {
  return detail::field<index>(tuple);
}

}  // namespace opdock
