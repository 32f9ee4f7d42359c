// What a location's own definitions file says: how the ids in its events map to the archive's, and
// how its clock drifts.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "replay/readers/otf2/record_file.h"

namespace foretrace::otf2 {

class LocalDefinitions {
 public:
  static constexpr uint8_t kMappingTable = 5;
  static constexpr uint8_t kClockOffset = 6;

  void read(RecordFile file) {
    for (uint8_t mark = file.mark(); mark != RecordFile::kEndOfFile; mark = file.mark()) {
      const uint8_t* end = file.open();
      if (mark == kMappingTable) read_mapping(file, end);
      if (mark == kClockOffset) read_offset(file);
      file.close(end);
    }
    file.finish();
  }

  // An id that is in no table stays as it is.
  [[nodiscard, gnu::always_inline]] uint32_t mapped(OTF2_MappingType kind, uint32_t id) const {
    const Mapping& mapping = mappings_[kind];
    if (id < mapping.dense.size()) return mapping.dense[id];
    if (mapping.sparse.empty()) return id;
    const auto found = mapping.sparse.find(id);
    return found != mapping.sparse.end() ? found->second : id;
  }

  // Interpolates the clock's offset, and extrapolates it at both ends. Times must not decrease. As
  // in libotf2, a single offset has no effect.
  [[gnu::always_inline]] OTF2_TimeStamp corrected(OTF2_TimeStamp time) {
    if (offsets_.size() < 2) return time;
    while (current_ + 2 < offsets_.size() && time > offsets_[current_ + 1].time) ++current_;
    const Offset& from = offsets_[current_];
    const auto since = static_cast<double>(static_cast<int64_t>(time - from.time));
    return time + from.offset + static_cast<uint64_t>(std::llrint(from.slope * since));
  }

 private:
  struct Mapping {
    std::vector<uint32_t> dense;
    std::unordered_map<uint64_t, uint32_t> sparse;
  };
  struct Offset {
    OTF2_TimeStamp time;
    uint64_t offset;  // in two's complement
    double slope = 0;
  };

  void read_mapping(RecordFile& file, const uint8_t* end) {
    const uint8_t kind = file.u8();
    const uint64_t size = file.u64();
    const bool is_dense = file.u8() == OTF2_ID_MAP_DENSE;
    if (kind >= mappings_.size()) return;
    Mapping& mapping = mappings_[kind] = {};
    for (uint64_t nth = 0; nth < size; ++nth) {
      file.stay_within(end);
      const uint64_t first = file.u64();
      if (is_dense) {
        mapping.dense.push_back(first);
      } else {
        mapping.sparse[first] = file.u64();
      }
    }
  }

  void read_offset(RecordFile& file) {
    const Offset next{file.whole(), file.u64()};
    if (!offsets_.empty()) {
      Offset& last = offsets_.back();
      file.require(last.time < next.time);
      last.slope = static_cast<double>(static_cast<int64_t>(next.offset - last.offset)) /
                   static_cast<double>(next.time - last.time);
    }
    offsets_.push_back(next);
  }

  std::array<Mapping, OTF2_MAPPING_MAX> mappings_;
  std::vector<Offset> offsets_;
  size_t current_ = 0;
};

}  // namespace foretrace::otf2
