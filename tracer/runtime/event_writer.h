// The OTF2 events of one thread. Each thread has an archive of its own, so none takes a lock.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <cstdint>
#include <vector>

#include "tracer/format/attributes.h"
#include "tracer/runtime/part.h"

namespace foretrace::runtime {

class EventWriter {
 public:
  EventWriter(Part& part, uint32_t stream);
  EventWriter(const EventWriter&) = delete;
  EventWriter& operator=(const EventWriter&) = delete;
  ~EventWriter() = default;

  // `record` is one of libotf2's OTF2_EvtWriter_ functions.
  template <class Record, class... Fields>
  void write(Record record, uint64_t time_ns, Fields... fields) {
    if (part_.active()) check(record(writer_, attributes_, time_ns, fields...));
  }

  // Goes with the next record.
  void attach(attributes::Id id, OTF2_AttributeValue value) {
    if (!part_.active()) return;
    check(OTF2_AttributeList_AddAttribute(attributes_, id, attributes::kDefinitions.at(id).type,
                                          value));
  }

  void close();

 private:
  // libotf2 flushes when it is refused a chunk, so this many bound a thread's memory.
  static constexpr size_t kChunks = 16;

  void check(OTF2_ErrorCode code) {
    if (code != OTF2_SUCCESS) give_up(code);
  }
  void give_up(OTF2_ErrorCode code);

  Part& part_;
  uint32_t stream_;
  std::array<std::vector<char>, kChunks> chunks_;
  size_t chunks_in_use_ = 0;
  OTF2_Archive* archive_ = nullptr;
  OTF2_EvtWriter* writer_ = nullptr;
  OTF2_AttributeList* attributes_ = OTF2_AttributeList_New();
};

}  // namespace foretrace::runtime
