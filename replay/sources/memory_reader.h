// Decodes one thread's memory trace (tracer/format/memory_trace.h).
#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "replay/core/interrupt.h"
#include "replay/core/mapped_file.h"
#include "tracer/format/hooks.h"
#include "tracer/format/memory_trace.h"
#include "tracer/format/varint.h"

namespace foretrace {

struct ModuleTable {
  std::string bytes;  // identifies the module, in every thread and rank
  std::vector<hooks::Block> blocks;
  std::string strings;
};

// A visitor overrides what it needs. Blocks are numbered on from module to module.
struct MemoryVisitor {
  void module(const ModuleTable& /*table*/) {}
  void block(uint32_t /*block*/) {}
  void access(uint32_t /*block*/, uint64_t /*address*/, uint64_t /*bytes*/) {}
  void lead(uint32_t /*stream*/) {}
  void cut(const std::string& /*site*/) {}
  void follow(uint64_t /*interval*/) {}
};

class MemoryReader {
 public:
  explicit MemoryReader(const std::string& path);

  template <class Visitor>
  void read(Visitor& visitor) {
    using memory_trace::Tag;
    for (;;) {
      const uint64_t token = number();
      const uint64_t index = token >> memory_trace::kTagBits;
      const auto tag = static_cast<Tag>(token & ((1 << memory_trace::kTagBits) - 1));
      if (tag == Tag::kBlock) {
        require(index < blocks_);
        visitor.block(static_cast<uint32_t>(index));
      } else if (tag != Tag::kControl) {
        require(index < accesses_.size());
        Access& access = accesses_[index];
        if (tag == Tag::kNewStride) access.stride.step = unzigzag(number());
        access.stride.address += access.stride.step;
        const uint64_t bytes = access.bytes != 0 ? access.bytes : next_size_;
        require(bytes - 1 < kLargestAccess && access.stride.address + bytes > bytes - 1);
        visitor.access(access.block, access.stride.address, bytes);
      } else if (!control(index, visitor)) {
        return;
      }
    }
  }

 private:
  static constexpr uint64_t kLargestAccess = uint64_t{1} << 40;

  struct Access {
    memory_trace::Stride stride;
    uint32_t block;
    uint32_t bytes;
  };

  // False at the end of the trace.
  template <class Visitor>
  bool control(uint64_t kind, Visitor& visitor) {
    using memory_trace::Control;
    require(kind <= static_cast<uint64_t>(Control::kEnd));
    const uint64_t operand = number();
    switch (static_cast<Control>(kind)) {
      case Control::kModule:
        visitor.module(add_module(text(operand)));
        break;
      case Control::kSize:
        next_size_ = operand;
        break;
      case Control::kSite:
        sites_.push_back(text(operand));
        break;
      case Control::kStream:
        visitor.lead(static_cast<uint32_t>(operand));
        break;
      case Control::kCut:
        require(operand < sites_.size());
        visitor.cut(sites_[operand]);
        break;
      case Control::kFollow:
        visitor.follow(operand);
        break;
      case Control::kEnd:
        finish();
        return false;
    }
    return true;
  }

  uint64_t number() {
    if (at_ != end_ && *at_ < 0x80) return *at_++;
    if (static_cast<size_t>(end_ - at_) < kMaxVarintBytes) refill();
    uint64_t value = 0;
    require(get_varint(at_, end_, value));
    return value;
  }
  void require(bool sound) const {
    if (!sound) fail(path_, ": the memory trace is truncated or damaged");
  }

  void refill();
  void finish();
  std::string text(uint64_t size);
  ModuleTable add_module(std::string bytes);

  const uint8_t* at_ = nullptr;
  const uint8_t* end_ = nullptr;
  std::vector<Access> accesses_;
  uint64_t blocks_ = 0;
  uint64_t next_size_ = 0;
  std::vector<std::string> sites_;

  std::string path_;
  MappedFile file_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_{ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx};
  ZSTD_inBuffer input_{};
  bool frame_ended_ = false;
  std::vector<uint8_t> buffer_;
};

}  // namespace foretrace
