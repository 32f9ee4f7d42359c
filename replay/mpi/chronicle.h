// Writes the history and the table of transfers for the eager messages of express.h and passes.h.
// These have no Message, of which an Observer could be told. The caller numbers them.
#pragma once

#include <cmath>
#include <vector>

#include "replay/mpi/actor.h"
#include "replay/support/append.h"

namespace foretrace {

class Chronicle {
 public:
  // Either may be null.
  Chronicle(History* history, TransferRows* log) : history_(history), log_(log) {}

  [[nodiscard]] bool is_kept() const { return history_ != nullptr || log_ != nullptr; }

  // `collective` is the code of Envelope::collective.
  void sends(uint32_t id, const Actor& sender, Rank to, Bytes bytes, uint8_t collective,
             Time posted, uint32_t serial) {
    if (id >= sent_.size()) sent_.resize(id + 1);
    sent_[id] = {sender.rank, to,     sender.thread, history_ != nullptr ? visit_of(sender) : 0,
                 sender.call, serial, bytes,         posted,
                 collective};
  }

  void arrives(uint32_t id, double hops, Time time) {
    if (log_ == nullptr) return;
    const Sent& sent = sent_[id];
    append(*log_, sent.from, sent.to, sent.bytes, static_cast<uint32_t>(std::lround(hops)),
           sent.collective, sent.call, sent.posted, sent.posted, time,
           uint64_t{sent.thread} << 32 | sent.serial);
  }

  // These three are the events `completes`, `waits` and `resumes` of an Observer.

  void completes(const Actor& receiver, uint32_t id) {
    if (history_ == nullptr) return;
    append(of(receiver).receipts, visit_of(receiver), sent_[id].thread, sent_[id].visit);
  }

  void waits(const Actor& receiver, uint32_t id, Time from) {
    const Sent& sent = sent_[id];
    if (history_ == nullptr || sent.posted <= from) return;
    const WaitKind kind = sent.collective != 0 ? WaitKind::kCollective : WaitKind::kLateSender;
    append(of(receiver).waits, from, sent.posted, visit_of(receiver), kind, sent.thread,
           sent.visit);
  }

  void resumes(const Actor& receiver, uint32_t id, Time at) {
    if (history_ == nullptr) return;
    const Sent& sent = sent_[id];
    append(of(receiver).releases, at, visit_of(receiver),
           Moment{sent.thread, sent.visit, sent.posted});
  }

 private:
  struct Sent {
    Rank from, to;
    uint32_t thread, visit, call, serial;
    Bytes bytes;
    Time posted;
    uint8_t collective;
  };

  ThreadHistory& of(const Actor& actor) { return (*history_)[actor.thread]; }
  uint32_t visit_of(const Actor& actor) { return of(actor).visits.size() - 1; }

  History* history_;
  TransferRows* log_;
  std::vector<Sent> sent_;
};

}  // namespace foretrace
