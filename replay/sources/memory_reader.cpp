#include "replay/sources/memory_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace foretrace {

MemoryReader::MemoryReader(const std::string& path)
    : path_(path), file_(path), buffer_(ZSTD_DStreamOutSize()) {
  using memory_trace::kMagic;
  const auto bytes = file_.bytes();
  require(bytes.size() > kMagic.size() && std::ranges::equal(bytes.first(kMagic.size()), kMagic));
  const int version = bytes[kMagic.size()];
  if (version != memory_trace::kVersion) {
    fail(path, ": memory trace format ", version, " is not known to this Foretrace, which reads ",
         "format ", int{memory_trace::kVersion}, ". Upgrade Foretrace.");
  }
  input_ = {bytes.data(), bytes.size(), kMagic.size() + 1};
  at_ = end_ = buffer_.data();
}

void MemoryReader::refill() {
  check_interrupt();
  const auto kept = static_cast<size_t>(end_ - at_);
  std::memmove(buffer_.data(), at_, kept);
  ZSTD_outBuffer output{buffer_.data(), buffer_.size(), kept};
  while (!frame_ended_ && output.pos < output.size) {
    const size_t before = input_.pos + output.pos;
    const size_t owed = ZSTD_decompressStream(decompressor_.get(), &output, &input_);
    require(ZSTD_isError(owed) == 0);
    frame_ended_ = owed == 0;
    require(frame_ended_ || input_.pos + output.pos > before);
  }
  at_ = buffer_.data();
  end_ = at_ + output.pos;
}

// Reading on to the frame's end makes zstd verify its checksum.
void MemoryReader::finish() {
  refill();
  require(frame_ended_ && at_ == end_);
}

std::string MemoryReader::text(uint64_t size) {
  require(size < uint64_t{1} << 30);
  std::string bytes;
  while (bytes.size() < size) {
    if (at_ == end_) refill();
    require(at_ != end_);
    const size_t taken = std::min<size_t>(size - bytes.size(), static_cast<size_t>(end_ - at_));
    bytes.append(at_, at_ + taken);
    at_ += taken;
  }
  return bytes;
}

ModuleTable MemoryReader::add_module(std::string bytes) {
  size_t at = 0;
  const auto take = [&](auto& item) {
    require(sizeof item <= bytes.size() - at);
    std::memcpy(&item, bytes.data() + at, sizeof item);
    at += sizeof item;
  };
  hooks::TableHeader header{};
  take(header);
  ModuleTable table;
  for (uint32_t nth = 0; nth < header.blocks; ++nth) take(table.blocks.emplace_back());
  for (uint32_t nth = 0; nth < header.accesses; ++nth) {
    hooks::Access access{};
    take(access);
    require(access.block < header.blocks);
    accesses_.push_back({{}, static_cast<uint32_t>(blocks_ + access.block), access.bytes});
  }
  blocks_ += header.blocks;
  table.strings = bytes.substr(at);
  for (const hooks::Block& block : table.blocks) {
    require(std::max(block.function, block.file) < table.strings.size());
  }
  table.bytes = std::move(bytes);
  return table;
}

}  // namespace foretrace
