// Records one MPI call of the program, from its OTF2 Enter record to its Leave record.
#pragma once

#include <mpi.h>
#include <otf2/OTF2_Definitions.h>
#include <otf2/OTF2_Events.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "tracer/pmpi/call_site.h"
#include "tracer/pmpi/polling.h"
#include "tracer/pmpi/work_samples.h"
#include "tracer/runtime/core_meter.h"
#include "tracer/runtime/fast_clock.h"
#include "tracer/runtime/process.h"

namespace foretrace::pmpi {

namespace record = otf2::record;
using runtime::Attribute;

struct Region {
  static constexpr uint32_t kUndefined = ~uint32_t{};

  const char* name;
  OTF2_RegionRole role;
  // True for calls such as MPI_Test, which return at once. A poll that writes no record has found
  // nothing.
  bool polls = false;
  std::atomic<uint32_t> id = kUndefined;
};

// The state that a thread keeps from one MPI call to the next.
struct Caller : runtime::ThreadExtension {
  runtime::FastClock clock;
  CallSites sites;
  PollingLoop loop;
  WorkSamples samples;
  uint64_t left_ns = 0;
  uint64_t left_cpu_ns = 0;
  // Scratch space for the statuses and request handles of calls such as MPI_Waitall.
  std::vector<MPI_Status> statuses;
  std::vector<MPI_Request> handles;
};

// Returns whether a call with this result had an effect to record. A truncated receive returns an
// error, but has still consumed its message.
inline bool took_place(int result) {
  int kind = MPI_SUCCESS;
  if (result != MPI_SUCCESS) PMPI_Error_class(result, &kind);
  return kind == MPI_SUCCESS || kind == MPI_ERR_TRUNCATE || kind == MPI_ERR_IN_STATUS;
}

// A wrapper creates a Call before the real MPI call. Records are written after the real call,
// because only then are the arguments known to be valid.
class Call {
 public:
  static constexpr bool kEvenWhenOff = true;

  Call(Region& region, const void* return_address, bool even_when_off = false);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // Returns false if the wrapper only has to forward the call, because no events are being recorded
  // or because the MPI library made the call itself.
  [[nodiscard]] bool records() const { return events_ != nullptr; }
  // Returns whether MPI_Pcontrol has switched recording off. The call then appears in the trace
  // only if its wrapper writes a record.
  [[nodiscard]] bool skips() const { return skips_; }
  [[nodiscard]] Caller& caller() const { return *caller_; }

  // before() starts a record that Score-P would write before the real call, and after() starts a
  // record that Score-P would write after it.
  template <class... Attributes>
  runtime::EventWriter& before(Attributes... list) {
    if (written_++ == 0) enter();
    return events_->at(returned_ns_ != 0 ? returned_ns_ : entered_ns_, list...);
  }
  template <class... Attributes>
  runtime::EventWriter& after(Attributes... list) {
    if (written_++ == 0) enter();
    if (returned_ns_ == 0) stamp_return();
    return events_->at(returned_ns_, list...);
  }
  // Discards the call's end timestamp. Wrappers need this if they wrote their records before the
  // real call, because the real call frees the object that the records describe.
  void returns_later() { returned_ns_ = 0; }
  // Ends the call now, and attaches the attributes to its Leave record.
  template <class... Attributes>
  void leave(Attributes... list) {
    if (left_) return;
    // After many records, the end is timestamped again, so that the time to write them does not
    // count as the program's work.
    if (written_ > kFewRecords) returned_ns_ = 0;
    end(list...).template put<record::Leave>(region_);
    left_ = true;
  }
  // Ends the call, and marks it as involving processes that are not part of this recording.
  void leave_job() {
    if (!skips_) leave(Attribute{attributes::kOutsideJob, 1});
  }
  // Ends a call that moved no data and waited for nobody. Without this mark, a replay would take it
  // for a call that the recorder does not know, or for an unsuccessful poll.
  void leave_as_local() {
    if (!skips_) leave(Attribute{attributes::kIsLocal, 1});
  }

  // Copies request handles to caller().handles, before the real MPI call overwrites them.
  void save_handles(const MPI_Request* variables, int count) {
    if (variables != nullptr) caller_->handles.assign(variables, variables + std::max(count, 0));
  }

  // These replace MPI_STATUS(ES)_IGNORE with real statuses, from which the recorder reads a
  // message's sender and size.
  void need_status(MPI_Status*& status) {
    if (status == MPI_STATUS_IGNORE) status = &status_;
  }
  void need_statuses(MPI_Status*& statuses, int count);

 private:
  static constexpr uint32_t kFewRecords = 4;

  template <class... Attributes>
  runtime::EventWriter& end(Attributes... list) {
    if (written_++ == 0) enter();
    if (returned_ns_ == 0) stamp_return();
    if (wait_ns_ == 0) return events_->at(returned_ns_, list...);
    return events_->at(returned_ns_, list..., Attribute{attributes::kCoreWait, wait_ns_});
  }
  void stamp_return() {
    read_ns_ = caller_->clock.exact();
    wait_ns_ += thread_->cores.end_call(read_ns_);
    returned_ns_ = caller_->clock.at_least(read_ns_ + site_->own_time.usual_ns());
  }
  bool continues_loop();
  void enter();
  void fold_poll();

  runtime::Thread* thread_ = nullptr;
  Caller* caller_ = nullptr;
  runtime::EventWriter* events_ = nullptr;
  CallSite* site_ = nullptr;
  uint32_t path_ = 0;
  uint32_t region_ = 0;
  uint32_t written_ = 0;
  bool polls_ = false;
  bool skips_ = false;
  bool left_ = false;
  bool uses_cpu_clock_ = false;
  uint64_t entered_ns_ = 0;
  uint64_t read_ns_ = 0;
  uint64_t returned_ns_ = 0;
  uint64_t cpu_work_ns_ = 0;
  runtime::CoreUse before_;  // the thread's core use since its previous call
  uint64_t wait_ns_ = 0;     // time spent waiting for a core during this call
  MPI_Status status_{};
};

}  // namespace foretrace::pmpi
