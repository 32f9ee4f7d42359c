// Prefetches data into the CPU cache ahead of its use.
#pragma once

#include <cstddef>

namespace foretrace {

inline constexpr size_t kCacheLine = 64;

// Prefetches the first `Bytes` bytes of an object.
template <size_t Bytes = 1>
[[gnu::always_inline]] inline void prefetch(const void* object) {
  for (size_t at = 0; at < Bytes; at += kCacheLine) {
    __builtin_prefetch(static_cast<const char*>(object) + at);
  }
  // Without this empty asm statement, GCC removes calls to a function that only prefetches.
  asm volatile("");
}

}  // namespace foretrace
