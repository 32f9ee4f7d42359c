// This library's operator new. The program's may count its calls, or be the very code that we
// interrupt, with its lock held.
//
// It needs a copy of the C++ library to itself (tracer/toolchain/runtime.py): a shared one would
// pass our blocks to the program's operator delete.
#ifdef FORETRACE_OWN_HEAP

#include <sched.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <new>

#include "tracer/runtime/shelter.h"

namespace {

using foretrace::runtime::map_memory;

struct alignas(std::max_align_t) Header {
  size_t bytes;  // with the header
  Header* next_free;
};

// Blocks up to this size are a power of two, and are never given back to the system.
constexpr size_t kLargestKept = 1 << 18;
constexpr size_t kArenaBytes = 8 * kLargestKept;

// Anyone may push. Only the holder of `taken` pops, so a list cannot change unnoticed.
std::array<std::atomic<Header*>, std::bit_width(kLargestKept) + 1> free_blocks{};
std::atomic_flag taken;
char* arena = nullptr;
size_t arena_left = 0;

// It may never be let go: by a thread that a fork left behind, or under a signal handler.
bool try_to_take() {
  for (int tries = 0; tries < 16; ++tries, sched_yield()) {
    if (!taken.test_and_set(std::memory_order_acquire)) return true;
  }
  return false;
}

void* reuse_or_carve(size_t bytes) {
  std::atomic<Header*>& list = free_blocks[std::bit_width(bytes)];
  for (Header* first = list; first != nullptr;) {
    if (list.compare_exchange_weak(first, first->next_free)) return first;
  }
  if (arena_left < bytes) {
    void* more = map_memory(kArenaBytes);
    if (more == nullptr) return nullptr;
    arena = static_cast<char*>(more);
    arena_left = kArenaBytes;
  }
  return arena + (arena_left -= bytes);
}

void* allocate(size_t wanted) {
  size_t bytes = wanted + sizeof(Header);
  if (bytes <= kLargestKept) bytes = std::bit_ceil(bytes);
  void* block = nullptr;
  if (bytes <= kLargestKept && try_to_take()) {
    block = reuse_or_carve(bytes);
    taken.clear(std::memory_order_release);
  } else {
    block = map_memory(bytes);
  }
  return block != nullptr ? new (block) Header{bytes, nullptr} + 1 : nullptr;
}

}  // namespace

void* operator new(size_t bytes) {
  if (void* memory = allocate(bytes)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  Header* header = static_cast<Header*>(memory) - 1;
  if (header->bytes > kLargestKept) {
    munmap(header, header->bytes);
    return;
  }
  std::atomic<Header*>& list = free_blocks[std::bit_width(header->bytes)];
  for (Header* first = list;;) {
    header->next_free = first;
    if (list.compare_exchange_weak(first, header)) return;
  }
}

// A sanitizer's forms of these would not call the two above.
void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return allocate(bytes); }
void* operator new[](size_t bytes, const std::nothrow_t&) noexcept { return allocate(bytes); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete(void* memory, size_t) noexcept { operator delete(memory); }
void operator delete[](void* memory, size_t) noexcept { operator delete(memory); }

#endif
