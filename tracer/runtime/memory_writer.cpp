#include "tracer/runtime/memory_writer.h"

#include <array>
#include <cerrno>

namespace foretrace::runtime {

using memory_trace::Control;

MemoryWriter::MemoryWriter(Part& part, Modules& modules, uint32_t thread)
    : part_(part), modules_(modules) {
  file_.emplace(concat(part.folder(), "/", thread, ".ftm"));
  file_->append(std::string(memory_trace::kMagic) + static_cast<char>(memory_trace::kVersion));
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

std::string MemoryWriter::control_bytes(Control kind, std::string_view payload) {
  std::array<uint8_t, 2 * kMaxVarintBytes> head{};
  uint8_t* end = put(head.data(), memory_trace::Tag::kControl, static_cast<uint64_t>(kind));
  return std::string(head.data(), put_varint(end, payload.size())).append(payload);
}

void MemoryWriter::announce_up_to(uint32_t serial) {
  for (; modules_known_ <= serial; ++modules_known_) {
    const std::string& table = modules_.table(modules_known_);
    strides_.resize(strides_.size() + Modules::header_of(table).accesses);
    flush(control_bytes(Control::kModule, table));
  }
}

void MemoryWriter::cut(const std::string& site) {
  const auto [entry, added] = sites_.try_emplace(site, sites_.size());
  if (added) flush(control_bytes(Control::kSite, site));
  control(Control::kCut, entry->second);
}

void MemoryWriter::flush(std::string_view trailer) {
  const int program_errno = errno;
  if (part_.active()) {
    const std::scoped_lock lock(output_mutex_);
    write_out(trailer, ZSTD_e_continue);
    used_ = 0;
  } else {
    used_ = 0;
  }
  errno = program_errno;
}

void MemoryWriter::close() {
  if (!part_.active()) return;
  const std::scoped_lock lock(output_mutex_);
  write_out(control_bytes(Control::kEnd, {}), ZSTD_e_end);
  file_.reset();
  compressor_.reset();
}

// Compresses the buffer, and then `trailer`.
void MemoryWriter::write_out(std::string_view trailer, ZSTD_EndDirective directive) {
  const auto compress = [&](ZSTD_inBuffer input, ZSTD_EndDirective mode) {
    std::array<char, 16 << 10> packed{};
    for (size_t owed = 1; input.pos < input.size || (mode == ZSTD_e_end && owed != 0);) {
      ZSTD_outBuffer output{packed.data(), packed.size(), 0};
      owed = ZSTD_compressStream2(compressor_.get(), &output, &input, mode);
      if (ZSTD_isError(owed) != 0) fail("zstd: ", ZSTD_getErrorName(owed));
      if (file_) file_->append({packed.data(), output.pos});
    }
  };
  if (!file_) return;
  part_.attempt([&] {
    compress({buffer_.data(), used_.load(std::memory_order_acquire), 0}, ZSTD_e_continue);
    compress({trailer.data(), trailer.size(), 0}, directive);
  });
}

}  // namespace foretrace::runtime
