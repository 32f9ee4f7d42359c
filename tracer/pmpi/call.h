// One MPI call of the program, from Enter to Leave.
#pragma once

#include <mpi.h>
#include <otf2/OTF2_Definitions.h>
#include <otf2/OTF2_Events.h>

#include <atomic>
#include <cstdint>
#include <vector>

#include "tracer/pmpi/call_site.h"
#include "tracer/pmpi/polling.h"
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
  // It returns at once, and has found nothing if it leaves no record.
  bool polls = false;
  std::atomic<uint32_t> id = kUndefined;
};

// What a thread keeps from call to call.
struct Caller : runtime::ThreadExtension {
  runtime::FastClock clock;
  CallSites sites;
  PollingLoop loop;
  uint64_t left_ns = 0;
  uint64_t left_cpu_ns = 0;
  // Room for what a call with many requests must copy.
  std::vector<MPI_Status> statuses;
  std::vector<MPI_Request> handles;
};

// A truncated receive has still taken its message.
inline bool took_place(int result) {
  int kind = MPI_SUCCESS;
  if (result != MPI_SUCCESS) PMPI_Error_class(result, &kind);
  return kind == MPI_SUCCESS || kind == MPI_ERR_TRUNCATE || kind == MPI_ERR_IN_STATUS;
}

// All is written after the real call, because only then are its arguments known to be valid.
class Call {
 public:
  static constexpr bool kEvenWhenOff = true;

  Call(Region& region, const void* return_address, bool even_when_off = false);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // False when the call only has to be passed on: no events are wanted, or MPI called itself.
  [[nodiscard]] bool records() const { return events_ != nullptr; }
  // Whether MPI_Pcontrol has switched recording off. The call then appears only if it has a record.
  [[nodiscard]] bool skips() const { return skips_; }
  [[nodiscard]] Caller& caller() const { return *caller_; }

  // Starts a record that Score-P writes before the real call, or after it.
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
  // For records that had to be written before the real call, which frees what they are about.
  void returns_later() { returned_ns_ = 0; }
  // Ends the call now, with attributes on its Leave.
  template <class... Attributes>
  void leave(Attributes... list) {
    if (left_) return;
    // Writing many records takes time that must not pass for the program's work.
    if (written_ > kFewRecords) returned_ns_ = 0;
    end(list...).template put<record::Leave>(region_);
    left_ = true;
  }
  // The call involves processes that are not part of this recording.
  void leave_job() {
    if (!skips_) leave(Attribute{attributes::kOutsideJob, 1});
  }

  // Substitutes for MPI_STATUS(ES)_IGNORE, since the sender and the size come from the status.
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
  runtime::CoreUse before_;  // since the last call
  uint64_t wait_ns_ = 0;     // for a core, in this one
  MPI_Status status_{};
};

}  // namespace foretrace::pmpi
