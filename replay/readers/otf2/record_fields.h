// Decodes the fields of the OTF2 records that an import needs, and passes them to a method of the
// reader. The elements of a braced list are evaluated in order.
#pragma once

#include <tuple>

#include "replay/readers/otf2/event_file.h"

namespace foretrace::otf2 {

template <class Reader>
class RecordFields {
  using enum OpKind;
  using enum Draft::Role;

 public:
  RecordFields(EventFile& file, Reader& reader) : file_(file), reader_(reader) {}

  [[gnu::always_inline]] void handle(uint8_t mark) {
    using namespace record;
    using std::tuple;
    switch (mark) {
      case Enter::kMark:
        return on<&Reader::on_enter>(tuple{file_.id(OTF2_MAPPING_REGION)});
      case Leave::kMark:
        return on<&Reader::on_leave>(tuple{file_.id(OTF2_MAPPING_REGION)});
      case MpiSend::kMark:
        return on<&Reader::template on_message<kSend, kWhole>>(
            tuple{u32(), communicator(), u32(), u64()});
      case MpiRecv::kMark:
        return on<&Reader::template on_message<kReceive, kWhole>>(
            tuple{u32(), communicator(), u32(), u64()});
      case MpiIsend::kMark:
        return on<&Reader::template on_message<kSend, kStarts, uint64_t>>(
            tuple{u32(), communicator(), u32(), u64(), u64()});
      case MpiIrecv::kMark:
        return on<&Reader::template on_message<kReceive, kCompletes, uint64_t>>(
            tuple{u32(), communicator(), u32(), u64(), u64()});
      case MpiIrecvRequest::kMark:
        return on<&Reader::template on_request<kReceive, kStarts>>(tuple{u64()});
      case MpiIsendComplete::kMark:
        return on<&Reader::template on_request<kSend, kCompletes>>(tuple{u64()});
      default:
        return handle_others(mark);
    }
  }

 private:
  [[gnu::noinline]] void handle_others(uint8_t mark) {
    using namespace record;
    using std::tuple;
    switch (mark) {
      case kCallingContextEnter:
        return on<&Reader::on_enter_context>(tuple{context(), u32()});
      case kCallingContextLeave:
        return on<&Reader::on_leave_context>(tuple{context()});
      case kCallingContextSample:
        return on<&Reader::on_sample>(tuple{context(), u32()});
      case kCommCreate:
        return on<&Reader::on_create>(tuple{communicator()});
      case MpiRequestCancelled::kMark:
        return on<&Reader::template on_request<kPause, kCompletes>>(tuple{u64()});
      case NonBlockingCollectiveRequest::kMark:
        return on<&Reader::template on_request<kCollective, kStarts>>(tuple{u64()});
      case NonBlockingCollectiveComplete::kMark:
        return on<&Reader::on_collective_complete>(
            tuple{u8(), communicator(), u32(), u64(), u64(), u64()});
      case MpiCollectiveBegin::kMark:
        return on<&Reader::on_collective_begin>(tuple{});
      case MpiCollectiveEnd::kMark:
        return on<&Reader::on_collective_end>(tuple{u8(), communicator(), u32(), u64(), u64()});
      case ParameterUnsignedInt::kMark:
        return on<&Reader::on_parameter>(tuple{file_.id(OTF2_MAPPING_PARAMETER), u64()});
      case BufferFlush::kMark:
        return on<&Reader::on_flush>(tuple{file_.timestamp()});
      case MeasurementOnOff::kMark:
        return on<&Reader::on_measurement>(tuple{u8()});
      case ProgramEnd::kMark:
        return on<&Reader::on_program_end>(tuple{});
      case ProgramBegin::kMark:
      case kThreadBegin:
      case kThreadEnd:
        return reader_.begin_event(file_.time());
      default:
        return handle_windows_and_files(mark);
    }
  }

  void handle_windows_and_files(uint8_t mark) {
    using namespace record;
    using std::tuple;
    switch (mark) {
      case RmaPut::kMark:
        return on<&Reader::on_put>(tuple{window(), u32(), u64(), u64()});
      case RmaGet::kMark:
        return on<&Reader::on_get>(tuple{window(), u32(), u64(), u64()});
      case RmaAtomic::kMark:
        return on<&Reader::on_atomic>(tuple{window(), u32(), u8(), u64(), u64(), u64()});
      case kRmaOpCompleteBlocking:
      case RmaOpCompleteNonBlocking::kMark:
        return on<&Reader::template on_complete<false>>(tuple{window(), u64()});
      case RmaOpCompleteRemote::kMark:
        return on<&Reader::template on_complete<true>>(tuple{window(), u64()});
      case RmaCollectiveEnd::kMark:
        return on<&Reader::on_window_collective>(tuple{u8(), u32(), window()});
      case RmaGroupSync::kMark:
        return on<&Reader::on_group_sync>(tuple{u32(), window(), file_.id(OTF2_MAPPING_GROUP)});
      case RmaRequestLock::kMark:
        return on<&Reader::on_lock>(tuple{window(), u32(), u64(), u8()});
      case RmaReleaseLock::kMark:
        return on<&Reader::on_unlock>(tuple{window(), u32()});
      case IoCreateHandle::kMark:
      case IoDestroyHandle::kMark:
        return on<&Reader::on_open_or_close>(tuple{io_handle()});
      case IoOperationBegin::kMark:
        return on<&Reader::on_file_begin>(tuple{io_handle(), u8(), u32(), u64()});
      case IoOperationComplete::kMark:
        return on<&Reader::on_file_complete>(tuple{io_handle()});
      default:
        return;
    }
  }

  template <auto kMethod>
  [[gnu::always_inline]] void on(const auto& fields) {
    reader_.begin_event(file_.time());
    std::apply([&](auto... each) { (reader_.*kMethod)(each...); }, fields);
  }

  [[gnu::always_inline]] uint8_t u8() { return file_.u8(); }
  [[gnu::always_inline]] uint32_t u32() { return file_.u32(); }
  [[gnu::always_inline]] uint64_t u64() { return file_.u64(); }
  [[gnu::always_inline]] uint32_t communicator() { return file_.id(OTF2_MAPPING_COMM); }
  uint32_t context() { return file_.id(OTF2_MAPPING_CALLING_CONTEXT); }
  uint32_t window() { return file_.id(OTF2_MAPPING_RMA_WIN); }
  uint32_t io_handle() { return file_.id(OTF2_MAPPING_IO_HANDLE); }

  EventFile& file_;
  Reader& reader_;
};

}  // namespace foretrace::otf2
