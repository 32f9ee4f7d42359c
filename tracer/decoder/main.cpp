// Describes the machine code that an emulated run executed: decoder OUTPUT CORE,CORE… LIST
//
// LIST is a file with the paths of the processes' `blocks` files, each ended by a NUL. OUTPUT gets
// the module, as a memory trace without accesses. The cores' tables go to standard output.
#include <llvm/Support/MemoryBuffer.h>

#include <deque>
#include <iostream>
#include <unordered_set>

#include "tracer/decoder/module.h"
#include "tracer/runtime/sections.h"
// NOLINTBEGIN(bugprone-suspicious-include): a folder is built as one unit.
#include "tracer/runtime/output_file.cpp"
#include "tracer/runtime/shelter.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace {

using foretrace::emulator::TracedBlock;

std::string contents(const llvm::Twine& path) {
  const auto file = llvm::MemoryBuffer::getFile(path);
  if (!file) foretrace::fail(path.str(), ": ", file.getError().message());
  return (*file)->getBuffer().str();
}

// Holds each block once, however many processes ran it.
class DistinctBlocks {
 public:
  void read(llvm::StringRef path) {
    foretrace::emulator::each_message(
        contents(path), [&](const MessageHeader&, std::string_view content) {
          if (!names_.insert(TracedBlock(content).name).second) return;
          const TracedBlock& block = blocks_.emplace_back(messages_.emplace_back(content));
          by_file[std::string(block.path)].push_back(&block);
        });
  }

  std::map<std::string, std::vector<const TracedBlock*>> by_file;

 private:
  std::unordered_set<uint64_t> names_;
  std::deque<std::string> messages_;
  std::deque<TracedBlock> blocks_;
};

void describe(const std::string& output, llvm::StringRef core_names, const std::string& list) {
  using namespace foretrace;
  DistinctBlocks blocks;
  const std::string paths = contents(list);
  for (const llvm::StringRef path : llvm::split(paths, '\0')) {
    if (!path.empty()) blocks.read(path);
  }
  std::vector<std::string> cores;
  for (const llvm::StringRef name : llvm::split(core_names, ',')) cores.push_back(name.str());
  const decoder::X86 x86;
  decoder::Forms forms(x86, cores);
  decoder::Decoder instructions(x86, forms);
  decoder::Module module(instructions);
  for (const auto& [path, own] : blocks.by_file) module.add(path, own);

  std::string section = runtime::begin_section(memory_trace::Section::kModule);
  runtime::append_numbers(section, 0);
  runtime::SectionFile file(output);
  file.write(section + module.code().bytes());
  file.finish(0);
  llvm::outs() << forms.tables();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  try {
    describe(arguments[1], arguments[2], arguments[3]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
