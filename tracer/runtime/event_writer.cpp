#include "tracer/runtime/event_writer.h"

#include <cstdlib>
#include <string>

#include "tracer/format/otf2_errors.h"
#include "tracer/format/otf2_output.h"
#include "tracer/runtime/clock.h"

namespace foretrace::runtime {
namespace {

// With a time from the second callback, libotf2 records each flush as a BufferFlush event.
constexpr OTF2_FlushCallbacks kFlushAndRecord{
    otf2::always_flush, [](void*, OTF2_FileType, OTF2_LocationRef) { return now_ns(); }};

std::string failure(const Part& part) { return part.folder() + ": cannot write the events"; }

}  // namespace

EventWriter::EventWriter(Part& part, uint32_t stream) : part_(part), stream_(stream) {
  static constexpr OTF2_MemoryCallbacks kBounded{
      [](void* user, OTF2_FileType type, OTF2_LocationRef, void** own, uint64_t bytes) -> void* {
        // The anchor and the definitions are written once, at the end, and fit in one chunk.
        if (type != OTF2_FILETYPE_EVENTS) return *own = std::malloc(bytes);
        auto& self = *static_cast<EventWriter*>(user);
        if (self.chunks_in_use_ == kChunks) return nullptr;
        std::vector<char>& chunk = self.chunks_.at(self.chunks_in_use_++);
        chunk.resize(bytes);
        return chunk.data();
      },
      [](void* user, OTF2_FileType type, OTF2_LocationRef, void** own, bool) {
        if (type == OTF2_FILETYPE_EVENTS) static_cast<EventWriter*>(user)->chunks_in_use_ = 0;
        std::free(std::exchange(*own, nullptr));
      }};
  otf2::capture_errors();
  archive_ = otf2::create_archive(concat(part.folder(), "/stream-", stream), OTF2_CHUNK_SIZE_MIN,
                                  kFlushAndRecord);
  otf2::check(OTF2_Archive_SetMemoryCallbacks(archive_, &kBounded, this), failure(part));
  otf2::check(OTF2_Archive_OpenEvtFiles(archive_), failure(part));
  writer_ = otf2::check(OTF2_Archive_GetEvtWriter(archive_, 0), failure(part));
  part.log(concat(R"("stream":)", stream));
}

void EventWriter::give_up(OTF2_ErrorCode code) {
  part_.attempt([&] { otf2::check(code, failure(part_)); });
}

void EventWriter::close() {
  part_.attempt([&] {
    uint64_t events = 0;
    otf2::check(OTF2_EvtWriter_GetNumberOfEvents(writer_, &events), failure(part_));
    otf2::check(OTF2_Archive_CloseEvtWriter(archive_, writer_), failure(part_));
    otf2::check(OTF2_Archive_CloseEvtFiles(archive_), failure(part_));
    otf2::check(OTF2_Archive_Close(archive_), failure(part_));
    part_.log(concat(R"("closed":)", stream_, R"(,"events":)", events));
  });
}

}  // namespace foretrace::runtime
