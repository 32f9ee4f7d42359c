// The recorder's requests to the Valgrind tool (tracer/emulator/protocol.h).
#pragma once

#include <cstdint>

#include "tracer/emulator/protocol.h"

namespace foretrace::runtime {

// True if this process runs under Foretrace's Valgrind tool.
inline bool is_emulated = false;

// Returns whether the tool took the request. On a real processor, the instructions do nothing.
inline bool ask_emulator([[maybe_unused]] ToolRequest request,
                         [[maybe_unused]] uint64_t argument = 0) {
  uint64_t answer = 0;
#ifdef __x86_64__
  const uint64_t words[6] = {request, argument};
  asm volatile(
      "rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi; xchgq %%rbx, %%rbx"
      : "+d"(answer)
      : "a"(words)
      : "cc", "memory");
#endif
  return answer != 0;
}

inline bool ask_emulator(ToolRequest request, const char* text) {
  return ask_emulator(request, reinterpret_cast<uint64_t>(text));
}

}  // namespace foretrace::runtime
