// A private operator new for the recorder. The program's own operator new is unsafe to use: it may
// count its calls, or be the very code that the recorder interrupted, with its lock held.
//
// This allocator needs a private copy of the C++ library (tracer/toolchain/runtime.py). A shared
// C++ library would pass the recorder's allocations to the program's operator delete.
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
  size_t bytes;  // the size of the allocation, including this header
  Header* next_free;
};

// Allocations up to this size are rounded up to a power of two, and are never returned to the
// system.
constexpr size_t kLargestKept = 1 << 18;
constexpr size_t kArenaBytes = 8 * kLargestKept;

// There is one free list for each size. Any thread may push, but only the holder of the lock
// `taken` pops, which rules out the ABA problem.
std::array<std::atomic<Header*>, std::bit_width(kLargestKept) + 1> free_blocks{};
std::atomic_flag taken;
char* arena = nullptr;
size_t arena_left = 0;

// Tries to take the lock, and gives up after a few attempts. The holder may never release it: the
// holder may be a thread that did not survive a fork, or the code that a signal handler
// interrupted.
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

// These forms are replaced too, because a sanitizer's versions of them would not call the operator
// new and operator delete above.
void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return allocate(bytes); }
void* operator new[](size_t bytes, const std::nothrow_t&) noexcept { return allocate(bytes); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete(void* memory, size_t) noexcept { operator delete(memory); }
void operator delete[](void* memory, size_t) noexcept { operator delete(memory); }

#endif
