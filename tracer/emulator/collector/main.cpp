// The collector of one emulated process: collector SOCKET RING sampled|exact
//
// It runs natively and apart from Valgrind. It ends when the process does, or starts another
// program.
#include <sys/mman.h>
#include <sys/socket.h>

#include <csignal>
#include <fstream>

#include "tracer/emulator/collector/collector.h"
// NOLINTBEGIN(bugprone-suspicious-include): a folder is built as one unit.
#include "tracer/runtime/address_sample.cpp"
#include "tracer/runtime/output_file.cpp"
#include "tracer/runtime/shelter.cpp"
// NOLINTEND(bugprone-suspicious-include)

namespace {

using foretrace::emulator::Collector;

void collect(Collector& collector, int socket, int ring) {
  const auto* chunks = static_cast<const char*>(
      mmap(nullptr, size_t{kRingChunks} * kChunkSpacing, PROT_READ, MAP_SHARED, ring, 0));
  if (chunks == MAP_FAILED) foretrace::fail("the collector cannot map its shared memory");
  uint64_t words = 0;
  for (size_t nth = 0; recv(socket, &words, sizeof words, MSG_WAITALL) == sizeof words; ++nth) {
    foretrace::emulator::each_message(
        {chunks + nth % kRingChunks * kChunkSpacing, words * sizeof(uint64_t)},
        [&](const MessageHeader& header, std::string_view content) {
          collector.take(header, content);
        });
    send(socket, "", 1, MSG_NOSIGNAL);
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  // Signals for the whole process group are the program's business.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  Collector collector(std::string_view(arguments[3]) == "sampled");
  try {
    collect(collector, std::stoi(arguments[1]), std::stoi(arguments[2]));
  } catch (const std::exception& error) {
    if (!collector.folder().empty()) std::ofstream(collector.folder() + "/failure") << error.what();
    return 1;
  }
  return 0;
}
