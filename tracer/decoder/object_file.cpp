#include "tracer/decoder/object_file.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/BuildID.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <algorithm>

namespace foretrace::decoder {

ObjectFile::ObjectFile(std::string path)
    : path_(std::move(path)),
      name_(path_.empty() ? "generated code" : llvm::sys::path::filename(path_)) {
  if (!llvm::sys::fs::is_regular_file(path_)) return;
  auto opened = llvm::expectedToOptional(llvm::object::ObjectFile::createObjectFile(path_));
  if (!opened) return;
  binary_ = std::move(*opened);
  elf_ = llvm::dyn_cast<llvm::object::ELF64LEObjectFile>(binary_.getBinary());
  if (elf_ == nullptr) return;
  if (const auto segments = llvm::expectedToOptional(elf_->getELFFile().program_headers())) {
    segments_.assign(segments->begin(), segments->end());
  }
  read_functions();
  // This finds separate debug files by build id. Those of the C library take long to read, and its
  // lines are nothing that a user can change.
  if (!name_.starts_with("libc.") && !name_.starts_with("libm.") && !name_.starts_with("ld-")) {
    symbolizer_.setBuildIDFetcher(
        std::make_unique<llvm::object::BuildIDFetcher>(std::vector<std::string>{}));
  }
}

// Reads the sorted table of .eh_frame_hdr, in the one encoding that linkers write (the Linux
// Standard Base, "Exception Frames").
void ObjectFile::read_functions() {
  constexpr size_t kHeaderBytes = 12;
  constexpr size_t kEntryBytes = 8;
  for (const auto& segment : segments_) {
    const llvm::StringRef table = elf_->getData().substr(segment.p_offset, segment.p_filesz);
    if (segment.p_type != llvm::ELF::PT_GNU_EH_FRAME || !table.starts_with("\x01\x1b\x03\x3b"))
      continue;
    for (size_t at = kHeaderBytes; at + kEntryBytes <= table.size(); at += kEntryBytes) {
      const auto from_table =
          static_cast<int32_t>(llvm::support::endian::read32le(table.data() + at));
      functions_.push_back(segment.p_vaddr + from_table);
    }
  }
  std::ranges::sort(functions_);
}

uint64_t ObjectFile::address_of(uint64_t offset) const {
  for (const auto& segment : segments_) {
    if (segment.p_type == llvm::ELF::PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
      return offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return offset;
}

uint64_t ObjectFile::function_at(uint64_t address) const {
  const auto next = std::ranges::upper_bound(functions_, address);
  return next == functions_.begin() ? 0 : next[-1];
}

SourcePlace ObjectFile::place_of(uint64_t address) {
  llvm::DILineInfo found;
  if (elf_ != nullptr) {
    found = llvm::expectedToOptional(symbolizer_.symbolizeCode(path_, {address})).value_or(found);
  }
  const auto is_known = [](const std::string& text) {
    return !text.empty() && text != llvm::DILineInfo::BadString;
  };
  SourcePlace place{found.FunctionName, found.FileName, found.Line};
  if (!is_known(place.function)) {
    place.function = name_ + "+0x" + llvm::utohexstr(function_at(address), true);
  }
  if (!is_known(place.file) || place.line == 0) return {place.function, path_, 0};
  llvm::SmallString<128> file(place.file);
  llvm::sys::path::remove_dots(file);
  return {place.function, file.str().str(), place.line};
}

bool ObjectFile::has_wider_path() const {
  // oneMKL has a library for each path. The C library's EVEX functions keep to 32 B.
  if (llvm::StringRef(name_).contains("avx2")) return true;
  if (elf_ == nullptr || name_.starts_with("libc.so")) return false;
  return llvm::any_of(elf_->sections(), [](const llvm::object::SectionRef& section) {
    const llvm::StringRef name = llvm::expectedToOptional(section.getName()).value_or("");
    if (name != ".dynstr" && name != ".strtab") return false;
    const llvm::StringRef symbols = llvm::expectedToOptional(section.getContents()).value_or("");
    return llvm::any_of(std::array{"avx512", "AVX512", "SKYLAKEX", "_skx_"},
                        [&](const char* mark) { return symbols.contains(mark); });
  });
}

}  // namespace foretrace::decoder
