// Compares our declarations of a host's ABI with its own.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

/// Types that travel alike: of one size, both pointers or neither, and both floating or neither.
template <class Ours, class Theirs>
constexpr bool is_alike =
    sizeof(Ours) == sizeof(Theirs) &&
    std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>&& std::is_floating_point_v<Ours> ==
        std::is_floating_point_v<Theirs>;

template <>
inline constexpr bool is_alike<void, void> = true;

template <class OurResult, class... Ours, class TheirResult, class... Theirs, bool never_throws>
constexpr bool is_alike<OurResult (*)(Ours...), TheirResult (*)(Theirs...) noexcept(never_throws)> =
    is_alike<OurResult, TheirResult> && (is_alike<Ours, Theirs> && ...);

#define SAME_FIELD(Ours, ours, Theirs, theirs)                      \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                is_alike<decltype(Ours::ours), decltype(Theirs::theirs)>)

/// `theirs` is in the order of DType.
template <size_t count>
constexpr bool has_codes(const std::array<int, count>& ours, std::initializer_list<int> theirs) {
  return std::ranges::equal(ours, theirs);
}
