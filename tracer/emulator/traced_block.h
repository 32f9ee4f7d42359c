// A block of machine code as the Valgrind tool describes it, in a kSayBlock message (protocol.h).
#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "tracer/emulator/protocol.h"

namespace foretrace::emulator {

// Returns a hash that is the same on every host (FNV-1a, with a final mix).
inline uint64_t hash_of(std::string_view bytes, uint64_t seed) {
  uint64_t hash = 0xCBF29CE484222325 + seed * 0x9E3779B97F4A7C15;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001B3;
  return (hash ^ hash >> 32) * 0xBF58476D1CE4E5B9;
}

struct TracedBlock : BlockHeader {
  // `message` is the part after the MessageHeader, and must outlive this object.
  explicit TracedBlock(std::string_view message) : BlockHeader{}, name(hash_of(message, 0)) {
    const auto take = [&](size_t bytes) {
      const std::string_view taken = message.substr(0, bytes);
      message.remove_prefix(taken.size());
      return taken;
    };
    take(sizeof(BlockHeader)).copy(reinterpret_cast<char*>(&offset), sizeof(BlockHeader));
    listed.resize(accesses);
    const size_t list_bytes = accesses * sizeof(TracedAccess);
    take(list_bytes).copy(reinterpret_cast<char*>(listed.data()), list_bytes);
    code = take(code_bytes);
    path = message.substr(0, message.find('\0'));
  }

  uint64_t name;  // the same for all processes that ran this block
  std::vector<TracedAccess> listed;
  std::string_view code;
  std::string_view path;  // empty for code that the program generated
};

// Calls visit(header, content) for each message.
template <class Visit>
void each_message(std::string_view bytes, const Visit& visit) {
  for (MessageHeader header{}; bytes.size() >= sizeof header;) {
    std::memcpy(&header, bytes.data(), sizeof header);
    const std::string_view content = bytes.substr(sizeof header, header.words * sizeof(uint64_t));
    visit(header, content);
    bytes.remove_prefix(sizeof header + content.size());
  }
}

}  // namespace foretrace::emulator
