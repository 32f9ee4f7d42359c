#include "replay/readers/otf2/archive.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string_view>
#include <utility>

#include "replay/support/interrupt.h"
#include "replay/support/mapped_file.h"
#include "tracer/format/event_encoding.h"

namespace foretrace::otf2 {
namespace {

constexpr std::string_view kAnchorSuffix = ".otf2";
constexpr std::string_view kAnchorEndMarks("\x02\x01\x00", 3);
constexpr size_t kBatch = 128;
constexpr size_t kChunkHeaderBytes = sizeof(ChunkHeader);

[[noreturn]] void refuse_truncated(const std::string& path) {
  fail(path, ": truncated or damaged: the file does not end as an OTF2 file must");
}

void require_end_marks(const std::string& path, std::span<const uint8_t> bytes,
                       std::string_view marks = kEndMarks) {
  if (bytes.size() < kChunkHeaderBytes + marks.size()) refuse_truncated(path);
  // Some published traces have an extra newline at the end of their files.
  if (bytes.back() == '\n') bytes = bytes.first(bytes.size() - 1);
  if (!std::ranges::equal(bytes.last(marks.size()), marks)) refuse_truncated(path);
}

// Checks the anchor file's end and its number of properties. libotf2 allocates memory for the
// declared number before it reads any property.
void require_sound_anchor(const std::string& path) {
  constexpr size_t kBeforeTexts = 46;
  constexpr int kTexts = 3;
  const MappedFile file(path);
  require_end_marks(path, file.bytes(), kAnchorEndMarks);
  auto rest = file.bytes().subspan(std::min(kBeforeTexts, file.bytes().size()));
  for (int text = 0; text < kTexts; ++text) {
    const auto end = std::ranges::find(rest, 0);
    if (end == rest.end()) refuse_truncated(path);
    rest = {end + 1, rest.end()};
  }
  uint32_t properties = 0;
  if (rest.size() < sizeof properties) refuse_truncated(path);
  std::memcpy(&properties, rest.data(), sizeof properties);
  if (file.bytes()[1] != ChunkHeader::kLittleEndian) properties = __builtin_bswap32(properties);
  if (properties > rest.size()) fail(path, ": damaged: too short for ", properties, " properties");
}

// A type of definition record that holds a list, and the fields that precede the list's length.
struct ListRecord {
  uint8_t mark;
  int numbers;  // how many numbers come first; a single byte follows them
};
constexpr ListRecord kMappingTable{LocalDefinitions::kMappingTable, 0};
constexpr ListRecord kGroup{18, 2};

// Checks that no list in a definitions file is longer than its record. libotf2 allocates memory for
// a list's declared length before it reads any entry.
void require_sound_lists(RecordFile file, ListRecord record) {
  for (uint8_t mark = file.mark(); mark != RecordFile::kEndOfFile; mark = file.mark()) {
    const uint8_t* end = file.open();
    if (mark == record.mark) {
      for (int number = 0; number < record.numbers; ++number) file.u32();
      file.u8();
      const uint64_t entries = file.u64();
      file.require(entries <= file.left_of(end));
    }
    file.close(end);
  }
}

// Returns an upper bound on a file's number of records, which limits the reading of a damaged file.
// No record is shorter than one byte.
uint64_t most_records_in(const std::string& path) {
  const MappedFile file(path);
  require_end_marks(path, file.bytes());
  return file.bytes().size();
}

}  // namespace

Archive::Archive(const std::string& anchor)
    : anchor_(anchor), stem_(anchor.substr(0, anchor.size() - kAnchorSuffix.size())) {
  require_sound_anchor(anchor);
  capture_errors();
  open();
}

void Archive::open() {
  const std::string what = anchor_ + ": not an OTF2 anchor file, or truncated";
  reader_.reset(check(OTF2_Reader_Open(anchor_.c_str()), what));
  check(OTF2_Reader_SetSerialCollectiveCallbacks(reader_.get()), what);
  OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;
  check(OTF2_Reader_GetChunkSize(reader_.get(), &event_chunk_bytes_, &definition_chunk_bytes_),
        what);
  check(OTF2_Reader_GetFileSubstrate(reader_.get(), &substrate), what);
  const auto [least, most] = std::minmax(event_chunk_bytes_, definition_chunk_bytes_);
  if (least < OTF2_CHUNK_SIZE_MIN || most > OTF2_CHUNK_SIZE_MAX) fail(what);
  if (substrate != OTF2_SUBSTRATE_POSIX) fail(anchor_, ": SION containers are not supported");
}

std::string Archive::creator() const {
  char* text = nullptr;
  OTF2_Reader_GetCreator(reader_.get(), &text);
  const std::unique_ptr<char, decltype(&std::free)> owned(text, std::free);
  return text != nullptr ? text : "";
}

std::string Archive::path_of(OTF2_LocationRef location, const char* suffix) const {
  return stem_ + "/" + std::to_string(location) + suffix;
}

uint64_t Archive::count_events(OTF2_LocationRef location) const {
  const std::string path = path_of(location, ".evt");
  const MappedFile file(path);
  const std::span<const uint8_t> bytes = file.bytes();
  require_end_marks(path, bytes);
  const auto chunk = bytes.subspan((bytes.size() - 2) / event_chunk_bytes_ * event_chunk_bytes_);
  if (chunk.size() < kChunkHeaderBytes || chunk[0] != ChunkHeader::kMark) refuse_truncated(path);
  uint64_t last = 0;
  std::memcpy(&last, &chunk[kChunkHeaderBytes - sizeof last], sizeof last);
  if (chunk[1] != ChunkHeader::kLittleEndian) last = __builtin_bswap64(last);
  if (last > bytes.size()) refuse_truncated(path);
  return last;
}

void Archive::read_definitions(const OTF2_GlobalDefReaderCallbacks* callbacks, Callee& callee) {
  const std::string what = definitions_path() + ": damaged";
  const uint64_t limit = most_records_in(definitions_path());
  require_sound_lists({definitions_path(), definition_chunk_bytes_, chunk_}, kGroup);
  OTF2_GlobalDefReader* definitions = check(OTF2_Reader_GetGlobalDefReader(reader_.get()), what);
  check(OTF2_Reader_RegisterGlobalDefCallbacks(reader_.get(), definitions, callbacks, &callee),
        what);
  uint64_t read = 0;
  uint64_t declared = 0;
  callee.check_read(OTF2_Reader_ReadGlobalDefinitions(reader_.get(), definitions, limit, &read),
                    what);
  check(OTF2_Reader_GetNumberOfGlobalDefinitions(reader_.get(), &declared), what);
  if (read < declared || read == limit) refuse_truncated(definitions_path());
  check(OTF2_Reader_CloseGlobalDefReader(reader_.get(), definitions), what);
}

void Archive::select(std::span<const OTF2_LocationRef> locations) {
  selected_.assign(locations.begin(), locations.end());
  for (size_t nth = 0; nth < locations.size(); ++nth) batch_of_[locations[nth]] = nth / kBatch;
  // Local definition files are optional. But if any location has one, all locations must, since a
  // missing file would leave that location's ids unmapped.
  has_local_definitions_ = std::ranges::any_of(locations, [&](OTF2_LocationRef location) {
    check_interrupt();
    std::error_code ignored;
    return std::filesystem::exists(path_of(location, ".def"), ignored);
  });
}

// Reopens the archive with the batch of locations that includes `location`. Batches are small
// because libotf2 searches its list of selected locations at every step.
void Archive::open_batch_of(OTF2_LocationRef location) {
  const size_t batch = batch_of_.at(location);
  if (std::exchange(open_batch_, batch) == batch) return;
  open();
  const std::string what = anchor_ + ": cannot open the event files";
  for (size_t nth = batch * kBatch; nth < std::min((batch + 1) * kBatch, selected_.size()); ++nth) {
    check(OTF2_Reader_SelectLocation(reader_.get(), selected_[nth]), what);
  }
  check(OTF2_Reader_OpenDefFiles(reader_.get()), what);
  check(OTF2_Reader_OpenEvtFiles(reader_.get()), what);
}

void Archive::read_local_definitions(OTF2_LocationRef location) {
  const std::string path = path_of(location, ".def");
  const uint64_t limit = most_records_in(path);
  if (limit == kChunkHeaderBytes + kEndMarks.size()) return;
  require_sound_lists(records(location, ".def"), kMappingTable);
  const std::string what = path + ": damaged";
  OTF2_DefReader* definitions = check(OTF2_Reader_GetDefReader(reader_.get(), location), what);
  uint64_t read = 0;
  check(OTF2_Reader_ReadLocalDefinitions(reader_.get(), definitions, limit, &read), what);
  if (read == limit) refuse_truncated(path);
  check(OTF2_Reader_CloseDefReader(reader_.get(), definitions), what);
}

RecordFile Archive::records(OTF2_LocationRef location, const char* suffix) {
  check_interrupt();
  const bool has_events = std::string_view(suffix) == ".evt";
  return {path_of(location, suffix), has_events ? event_chunk_bytes_ : definition_chunk_bytes_,
          chunk_};
}

LocalDefinitions Archive::local_definitions(OTF2_LocationRef location) {
  LocalDefinitions local;
  // A location without events need not have the file.
  std::error_code ignored;
  if (has_local_definitions_ &&
      (std::filesystem::exists(path_of(location, ".def"), ignored) || count_events(location) > 0))
    local.read(records(location, ".def"));
  return local;
}

void Archive::read_events(OTF2_LocationRef location, const OTF2_EvtReaderCallbacks* callbacks,
                          Callee& callee) {
  check_interrupt();
  const std::string path = path_of(location, ".evt");
  const uint64_t expected = count_events(location);
  if (expected == 0) return;
  open_batch_of(location);
  if (has_local_definitions_) read_local_definitions(location);
  const std::string what = path + ": truncated or damaged";
  OTF2_EvtReader* events = check(OTF2_Reader_GetEvtReader(reader_.get(), location), what);
  check(OTF2_Reader_RegisterEvtCallbacks(reader_.get(), events, callbacks, &callee), what);
  uint64_t read = 0;
  callee.check_read(OTF2_Reader_ReadLocalEvents(reader_.get(), events, expected + 1, &read), what);
  if (read != expected) fail(what, ": the file should hold ", expected, " events");
  check(OTF2_Reader_CloseEvtReader(reader_.get(), events), what);
}

}  // namespace foretrace::otf2
