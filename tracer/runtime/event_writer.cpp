#include "tracer/runtime/event_writer.h"

#include <sched.h>

#include <algorithm>
#include <cerrno>

#include "tracer/runtime/clock.h"

namespace foretrace::runtime {

using otf2::ChunkHeader;
using otf2::kEventChunkBytes;

EventWriter::EventWriter(Part& part, uint32_t stream)
    : save_by_ns_(now_ns() + kSaveEveryNs), part_(part), stream_(stream) {
  file_.emplace(concat(part.folder(), "/", stream, ".evt"));
  part.log(concat(R"("stream":)", stream));
  older_ = newest_.load();
  while (!newest_.compare_exchange_weak(older_, this)) sched_yield();
}

template <class Step>
void EventWriter::with_file(const Step& step) {
  const int program_errno = errno;
  while (file_in_use_.test_and_set(std::memory_order_acquire)) sched_yield();
  part_.attempt([&] {
    if (file_) step(*file_);
  });
  file_in_use_.clear(std::memory_order_release);
  errno = program_errno;
}

int EventWriter::save() const {
  if (!file_) return 0;
  const uint64_t committed = committed_.load(std::memory_order_acquire);
  const ChunkHeader header{.first_event = events_written_ + 1,
                           .last_event = events_written_ + (committed >> 32)};
  const size_t bytes = static_cast<uint32_t>(committed);
  const auto* body = reinterpret_cast<const char*>(chunk_.get());
  return file_->write_at(chunks_written_ * kEventChunkBytes,
                         {{{reinterpret_cast<const char*>(&header), sizeof header},
                           {body + sizeof header, bytes - sizeof header},
                           otf2::kEndMarks}});
}

void EventWriter::next_chunk() {
  const ChunkHeader header{.first_event = events_written_ + 1,
                           .last_event = events_written_ + events_};
  std::memcpy(chunk_.get(), &header, sizeof header);
  std::fill(out_, chunk_.get() + kEventChunkBytes, 0);
  with_file([&](const OutputFile& file) {
    file.check(file.write_at(chunks_written_ * kEventChunkBytes,
                             {{{reinterpret_cast<const char*>(chunk_.get()), kEventChunkBytes}}}));
    ++chunks_written_;
    events_written_ += events_;
    committed_ = sizeof header;
  });
  out_ = chunk_.get() + sizeof header;
  events_ = stamped_ns_ = 0;
}

void EventWriter::flush(uint64_t time_ns) {
  if (out_ > chunk_.get() + kEventChunkBytes - kUsualCall) {
    next_chunk();
  } else {
    with_file([&](const OutputFile& file) { file.check(save()); });
  }
  const uint64_t stop_ns = now_ns();
  save_by_ns_ = stop_ns + kSaveEveryNs;
  at(time_ns).put<otf2::record::BufferFlush>(stop_ns);
}

void EventWriter::close() {
  with_file([&](const OutputFile& file) {
    committed_ = events_ << 32 | static_cast<uint64_t>(out_ - chunk_.get());
    file.check(save());
    file_.reset();
    chunk_.reset();
    part_.log(concat(R"("closed":)", stream_, R"(,"events":)", events_written_ + events_));
  });
}

void EventWriter::save_all() {
  for (EventWriter* writer = newest_; writer != nullptr; writer = writer->older_) {
    if (!writer->part_.active() || writer->file_in_use_.test_and_set()) continue;
    static_cast<void>(writer->save());
    writer->file_in_use_.clear();
  }
}

}  // namespace foretrace::runtime
