// Writes one thread's memory trace (tracer/format/memory_trace.h).
#pragma once

#include <zstd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tracer/format/hooks.h"
#include "tracer/format/memory_trace.h"
#include "tracer/format/varint.h"
#include "tracer/runtime/modules.h"
#include "tracer/runtime/part.h"

namespace foretrace::runtime {

// Only close() may be called from another thread.
class MemoryWriter {
 public:
  MemoryWriter(Part& part, Modules& modules, uint32_t thread);

  void block(const hooks::Module& module, uint32_t index) {
    know(module);
    commit(put(room(), memory_trace::Tag::kBlock, module.first_block + index));
  }

  void access(const hooks::Module& module, uint32_t index, uint64_t address) {
    know(module);
    index += module.first_access;
    memory_trace::Stride& stride = strides_[index];
    const uint64_t step = address - stride.address;
    uint8_t* out = room();
    if (step == stride.step) {
      out = put(out, memory_trace::Tag::kSameStride, index);
    } else {
      out = put_varint(put(out, memory_trace::Tag::kNewStride, index), zigzag(step));
    }
    stride = {address, step};
    commit(out);
  }

  void range(const hooks::Module& module, uint32_t index, uint64_t address, uint64_t bytes) {
    know(module);
    control(memory_trace::Control::kSize, bytes);
    access(module, index, address);
  }

  void follow(uint64_t interval) {
    if (following_ == interval) return;
    following_ = interval;
    control(memory_trace::Control::kFollow, interval);
  }

  void lead(uint32_t stream) { control(memory_trace::Control::kStream, stream); }
  void cut(const std::string& site);
  void close();

 private:
  static constexpr size_t kBufferBytes = 256 << 10;

  static uint8_t* put(uint8_t* out, memory_trace::Tag tag, uint64_t index) {
    return put_varint(out, index << memory_trace::kTagBits | static_cast<uint64_t>(tag));
  }

  // Space for a token and its operand.
  uint8_t* room() {
    if (used_.load(std::memory_order_relaxed) + 2 * kMaxVarintBytes > kBufferBytes) flush({});
    return buffer_.data() + used_.load(std::memory_order_relaxed);
  }
  // Publishes whole tokens only, for a close() at exit while this thread still runs.
  void commit(const uint8_t* end) {
    used_.store(static_cast<size_t>(end - buffer_.data()), std::memory_order_release);
  }
  void know(const hooks::Module& module) {
    if (module.serial >= modules_known_) announce_up_to(module.serial);
  }

  void control(memory_trace::Control kind, uint64_t operand) {
    commit(
        put_varint(put(room(), memory_trace::Tag::kControl, static_cast<uint64_t>(kind)), operand));
  }
  static std::string control_bytes(memory_trace::Control kind, std::string_view payload);
  void announce_up_to(uint32_t serial);
  void flush(std::string_view trailer);
  void write_out(std::string_view trailer, ZSTD_EndDirective directive);

  std::atomic<size_t> used_ = 0;
  uint32_t modules_known_ = 0;
  std::vector<memory_trace::Stride> strides_;
  std::vector<uint8_t> buffer_ = std::vector<uint8_t>(kBufferBytes);
  std::optional<uint64_t> following_;
  std::unordered_map<std::string, uint64_t> sites_;
  Part& part_;
  Modules& modules_;

  std::mutex output_mutex_;
  std::optional<OutputFile> file_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_{ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx};
};

}  // namespace foretrace::runtime
