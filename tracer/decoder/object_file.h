// A program or library whose code ran: its addresses, functions and source lines. A file that
// cannot be read, and generated code, have only offsets.
#pragma once

#include <llvm/DebugInfo/Symbolize/Symbolize.h>
#include <llvm/Object/ELFObjectFile.h>

#include <string>
#include <vector>

namespace foretrace::decoder {

struct SourcePlace {
  std::string function;
  std::string file;
  uint32_t line = 0;
};

class ObjectFile {
 public:
  explicit ObjectFile(std::string path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint64_t address_of(uint64_t offset) const;
  // Returns where the function around `address` starts. Even a stripped file has that, for
  // unwinding the stack.
  [[nodiscard]] uint64_t function_at(uint64_t address) const;
  // Without debug information, the file is this one. Without a symbol, the function is named by its
  // address.
  SourcePlace place_of(uint64_t address);
  // Returns whether this is a library that chooses its code by the processor, and has a path for
  // AVX-512. Valgrind's processor lacks that.
  [[nodiscard]] bool has_wider_path() const;

 private:
  void read_functions();

  std::string path_;
  std::string name_;
  llvm::object::OwningBinary<llvm::object::ObjectFile> binary_;
  const llvm::object::ELF64LEObjectFile* elf_ = nullptr;
  std::vector<llvm::object::ELF64LE::Phdr> segments_;
  std::vector<uint64_t> functions_;
  llvm::symbolize::LLVMSymbolizer symbolizer_;
};

}  // namespace foretrace::decoder
