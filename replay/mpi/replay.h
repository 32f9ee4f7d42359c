// Replays a job's operations through the MPI model, on a network.
//
// Which send matches which receive does not depend on time, except for the wildcards that
// arrivals.h handles. So each thread runs on its own clock until it needs a request that is not
// complete. A thread that sends far ahead of the others is suspended, so that its messages do not
// pile up.
#pragma once

#include <optional>

#include "replay/history/outcome.h"
#include "replay/mpi/costs.h"
#include "replay/mpi/debug_log.h"
#include "replay/network/network.h"
#include "replay/ops/retiming.h"
#include "replay/ops/storage.h"
#include "replay/ops/unmeasured.h"

namespace foretrace {

// With kOnly, a replay throws an Error unless it can run express, and with kOnlyFixed unless the
// network has fixed times too. kNever and kNotFixed are for a replay that has failed so.
enum class ExpressUse : uint8_t { kAny, kOnly, kOnlyFixed, kNever, kNotFixed };

struct ReplayOptions {
  bool keeps_transfers = false;
  bool keeps_history = false;
  Usage* usage = nullptr;  // if not null, receives the usage of each link
  std::optional<Followed> followed = {};
  // The next five options change the job's operations.
  const Retiming* retiming = nullptr;
  std::vector<SendMode> send_modes = {};  // indexed by call; empty to keep the job's own modes
  Storage storage = {};
  KeptTimes kept_times = KeptTimes::kAll;
  bool chooses = true;  // whether wildcards may match other messages than they did when recorded
  // If set, it is called now and then with the share of the replay that is done.
  std::function<void(double)> watch = {};
  // If set, this call runs one shard of the replay. shards.h says when that is refused.
  Post* post = nullptr;
  // Whether shards give up where one thread is faster: where too little happens at once, or where
  // passes.h applies.
  bool may_give_up = false;
  ExpressUse express = ExpressUse::kAny;
  // If set, an express replay also finds Outcome::free_length, for this eager limit.
  std::optional<Bytes> free_eager_limit = {};
  // For the tests: a non-zero value seeds a random order of the threads, on which no result may
  // depend.
  uint64_t shuffle = 0;

  [[nodiscard]] bool is_observed() const { return keeps_history || keeps_transfers || followed; }
  [[nodiscard]] bool must_be_express() const {
    return express == ExpressUse::kOnly || express == ExpressUse::kOnlyFixed;
  }
};

// Makes a network that has carried no traffic yet. replay() takes a factory because it may have to
// start over.
using MakeNetwork = std::function<std::unique_ptr<Network>()>;

Outcome replay(const Ops& ops, const MpiCosts& costs, Fabric& fabric,
               const MakeNetwork& make_network, const ReplayOptions& options);

}  // namespace foretrace
