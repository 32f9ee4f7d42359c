// Fetches data into the cache ahead of its use.
#pragma once

#include <cstddef>

namespace foretrace {

// Asks for an object's first `Bytes` ahead of their use.
template <size_t Bytes = 1>
[[gnu::always_inline]] inline void prefetch(const void* object) {
  constexpr size_t kLine = 64;
  for (size_t at = 0; at < Bytes; at += kLine) {
    __builtin_prefetch(static_cast<const char*>(object) + at);
  }
  // GCC drops the calls of a function that does nothing but prefetch.
  asm volatile("");
}

}  // namespace foretrace
