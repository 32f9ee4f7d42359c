// The program and its shared libraries, as the loader has mapped them.
#pragma once

#include <link.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

namespace foretrace::preload {

struct LoadedObject {
  static std::optional<LoadedObject> holding(const void* address);

  [[nodiscard]] bool holds(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - first < bytes;
  }
  // Whether it defines or uses a dynamic symbol whose name ends so.
  [[nodiscard]] bool mentions(std::string_view symbol) const;
  // Its own definition, or else that of a library that it needs.
  [[nodiscard]] void* find(const char* symbol) const;

  const char* path;  // empty for the program
  uintptr_t base;    // what the loader added to the file's addresses
  uintptr_t first;
  uintptr_t bytes;
  const ElfW(Dyn) * dynamic;
};

// Grows with each dlclose. What was known of an address before may be wrong afterwards.
inline std::atomic<uint32_t> unloads = 0;

// The definition that `caller` would reach without us, or null.
void* next_symbol(const char* name, const void* caller);

}  // namespace foretrace::preload
