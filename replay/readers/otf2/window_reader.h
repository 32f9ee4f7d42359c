// Reads the OTF2 records of RMA windows and MPI-IO files.
//
// Score-P writes the same record types for copies to a GPU and for POSIX I/O. Those records are
// ignored, and are recognised by handles that belong to no MPI communicator.
#pragma once

#include <otf2/otf2.h>

#include "replay/readers/epochs.h"
#include "replay/readers/otf2/event.h"

namespace foretrace::otf2 {

class WindowReader {
 public:
  WindowReader(Event& event, Timeline& timeline, Epochs& epochs)
      : event_(event),
        timeline_(timeline),
        epochs_(epochs),
        counts_elements_(score_p::is_before(event.import.creator, {8, 2})) {}

  void on_put(OTF2_RmaWinRef id, uint32_t peer, uint64_t bytes, uint64_t set) {
    access(id, peer, bytes, 0, set);
  }
  void on_get(OTF2_RmaWinRef id, uint32_t peer, uint64_t bytes, uint64_t set) {
    access(id, peer, 0, bytes, set);
  }
  void on_atomic(OTF2_RmaWinRef id, uint32_t peer, OTF2_RmaAtomicType /*type*/, uint64_t sent,
                 uint64_t received, uint64_t set) {
    if (counts_elements_ && window(id) != nullptr && std::max(sent, received) <= kLargestMessage) {
      ++event_.import.omissions.accumulates_in_elements;
      sent *= sizeof(double);
      received *= sizeof(double);
    }
    access(id, peer, sent, received, set);
  }
  template <bool AtTarget>
  void on_complete(OTF2_RmaWinRef id, uint64_t set) {
    if (const Handle* on = window(id)) epochs_.complete(event_.view(*on), set, AtTarget);
  }

  void on_window_collective(OTF2_CollectiveOp code, OTF2_RmaSyncLevel /*level*/,
                            OTF2_RmaWinRef id) {
    const bool creates = code == OTF2_COLLECTIVE_OP_CREATE_HANDLE ||
                         code == OTF2_COLLECTIVE_OP_CREATE_HANDLE_AND_ALLOCATE;
    if (const Handle* on = window(id)) {
      epochs_.collective(event_.view(*on), creates ? Collective::kCreate : Collective::kFence);
    }
  }
  void on_group_sync(OTF2_RmaSyncLevel level, OTF2_RmaWinRef id, OTF2_GroupRef group) {
    const Handle* on = window(id);
    const auto members = event_.definitions.groups.find(group);
    const CallClass::Detail step = timeline_.open_kind().detail;
    if (on == nullptr || step < CallClass::Detail::kPost) return;
    // A sync level of NONE marks an MPI_Win_test that found the epoch still open.
    if (step == CallClass::Detail::kWait && level == OTF2_RMA_SYNC_LEVEL_NONE) return;
    if (members == event_.definitions.groups.end())
      fail("group ", group, " is not defined for MPI");
    epochs_.with_group(event_.view(*on), step, members->second);
  }
  void on_lock(OTF2_RmaWinRef id, uint32_t peer, uint64_t /*lock*/, OTF2_LockType type) {
    if (const Handle* on = window(id)) {
      epochs_.lock(event_.view(*on), target(*on, peer), type == OTF2_LOCK_EXCLUSIVE);
    }
  }
  void on_unlock(OTF2_RmaWinRef id, uint32_t peer) {
    if (const Handle* on = window(id)) epochs_.unlock(event_.view(*on), target(*on, peer));
  }

  void on_open_or_close(OTF2_IoHandleRef id) { on_file(id, true); }
  void on_file_begin(OTF2_IoHandleRef id, OTF2_IoOperationMode mode, OTF2_IoOperationFlag flags,
                     uint64_t bytes) {
    if (!on_file(id, flags == OTF2_IO_OPERATION_FLAG_COLLECTIVE)) return;
    timeline_.mark_file_access(bytes, mode == OTF2_IO_OPERATION_MODE_READ,
                               (flags & OTF2_IO_OPERATION_FLAG_NON_BLOCKING) == 0);
  }
  void on_file_complete(OTF2_IoHandleRef id) { on_file(id, false); }

 private:
  // Returns whether the peer is OTF2's "all ranks" or MPI_PROC_NULL.
  static bool is_no_rank(uint32_t peer) { return peer >= ~uint32_t{1}; }

  [[nodiscard]] const Handle* find(const std::unordered_map<uint32_t, Handle>& handles,
                                   uint32_t id) const {
    const auto found = handles.find(id);
    return found != handles.end() && timeline_.takes_records() ? &found->second : nullptr;
  }
  [[nodiscard]] const Handle* window(uint32_t id) const {
    return find(event_.definitions.windows, id);
  }
  [[nodiscard]] std::optional<uint64_t> target(const Handle& on, uint32_t peer) const {
    return is_no_rank(peer) ? std::nullopt : std::optional(event_.peer(on, peer));
  }

  void access(OTF2_RmaWinRef id, uint32_t peer, Bytes sent, Bytes fetched, uint64_t set) {
    const Handle* on = window(id);
    if (on == nullptr || is_no_rank(peer)) return;
    epochs_.access(event_.view(*on), event_.peer(*on, peer), sent, fetched, set);
  }

  // Marks the open call as file I/O. Returns false if the record is ignored, as for POSIX I/O.
  bool on_file(OTF2_IoHandleRef id, bool waits_for_all) {
    const Handle* on = find(event_.definitions.files, id);
    if (on == nullptr) return false;
    timeline_.mark_file_access();
    if (waits_for_all && timeline_.open_kind().kind == CallClass::Kind::kFile) {
      timeline_.add(event_.view(*on).collective(Collective::kFile));
    }
    return true;
  }

  Event& event_;
  Timeline& timeline_;
  Epochs& epochs_;
  bool counts_elements_;
};

}  // namespace foretrace::otf2
