// Prefetches the state of the ranks and messages that a replay is about to need. A large replay
// would otherwise spend most of its time on cache misses.
#pragma once

#include <optional>
#include <ranges>

#include "replay/mpi/express.h"
#include "replay/ops/op_reader.h"

namespace foretrace {

class Prefetcher {
 public:
  Prefetcher(const OpReader& reader, Engine& engine, const Matching& matching,
             const std::optional<Express>& express)
      : reader_(reader),
        engine_(engine),
        requests_(engine.requests),
        matching_(matching),
        express_(express),
        is_needed_(reader.threads().size() > kThreadsInCache) {}

  // Call it when an actor starts to run.
  template <bool kIsExpress>
  [[gnu::always_inline]] void resume(const Actor& actor) {
    if (!is_needed_) return;
    if (actor.id != upcoming_) fetch_actor(actor.id);
    if (const uint32_t next = engine_.upcoming(); next != kNone && next != upcoming_)
      fetch_actor(upcoming_ = next);
    if constexpr (kIsExpress) return;
    for (const Request request : actor.awaited | std::views::take(kMostFetched))
      requests_.prefetch(request.entry);
    matching_.prefetch_unmatched(actor.rank);
  }

  void fetch_message(uint32_t id) const {
    Express::is_note(id) ? express().prefetch_note(id) : requests_.prefetch(id);
  }

  // Fetches what the delivery of these messages will need. Each pass loads the addresses that the
  // next pass uses.
  void expect(std::span<const uint32_t> messages) {
    if (!is_needed_) return;
    for (const uint32_t id : messages) fetch_message(id);
    for (const uint32_t id : messages) {
      if (!Express::is_note(id)) {
        each_waiter(id, [&](uint32_t waiter) { fetch_actor(waiter); });
        matching_.prefetch_mailbox(requests_.message(id).envelope.from);
        matching_.prefetch_mailbox(requests_.message(id).envelope.to);
      } else if (const uint32_t waiter = express().waiter(id); waiter != kNone) {
        fetch_actor(waiter);
        express().prefetch_inbox(waiter);
      }
    }
    for (const uint32_t id : messages) {
      if (Express::is_note(id)) continue;
      each_waiter(id, [&](uint32_t waiter) {
        for (const Request request : engine_[waiter].awaited | std::views::take(2))
          requests_.prefetch(request.entry);
      });
    }
  }

 private:
  static constexpr size_t kThreadsInCache = 128;
  static constexpr uint32_t kMostFetched = 16;

  [[nodiscard]] const Express& express() const { return *express_; }  // NOLINT(*-optional-access)

  [[gnu::always_inline]] void fetch_actor(uint32_t id) {
    prefetch<Actor::kBusiestBytes>(&engine_[id]);
    if (engine_.is_permanent(id)) reader_.expect(id);
  }

  void each_waiter(uint32_t id, const auto& visit) {
    for (const uint32_t waiter :
         {requests_.waiter({id, kSender}), requests_.waiter({id, kReceiver})}) {
      if (waiter < engine::kFirstWatch) visit(waiter);
    }
  }

  const OpReader& reader_;
  Engine& engine_;
  Requests& requests_;
  const Matching& matching_;
  const std::optional<Express>& express_;
  bool is_needed_;
  uint32_t upcoming_ = kNone;
};

}  // namespace foretrace
