// AddressSanitizer sees only what malloc and free do. These tell it of memory that the runtime
// keeps or hands out in part; in any other build they do nothing.
#pragma once

#include <cstdint>

#ifdef __SANITIZE_ADDRESS__
#define OPDOCK_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define OPDOCK_ADDRESS_SANITIZER
#endif
#endif

#ifdef OPDOCK_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace opdock {

#ifdef OPDOCK_ADDRESS_SANITIZER
inline constexpr bool has_address_sanitizer = true;
inline void forbid_access(void* memory, int64_t bytes) { ASAN_POISON_MEMORY_REGION(memory, bytes); }
inline void allow_access(void* memory, int64_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
}
#else
inline constexpr bool has_address_sanitizer = false;
inline void forbid_access(void* /*memory*/, int64_t /*bytes*/) {}
inline void allow_access(void* /*memory*/, int64_t /*bytes*/) {}
#endif

}  // namespace opdock
