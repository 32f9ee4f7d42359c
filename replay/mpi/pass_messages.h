// Lists the messages of a collective that runs as passes (passes.h), for a replay that keeps its
// transfers, its history or the usage of its links.
#pragma once

#include <map>
#include <ranges>
#include <vector>

#include "replay/network/fabric.h"
#include "replay/network/usage.h"
#include "replay/support/interrupt.h"

namespace foretrace {

struct PassMessages {
  struct Sent {
    uint32_t position;  // the sender's
    Rank from, to;
    uint32_t hops : 31;
    bool uses_network : 1;
    Bytes bytes;
  };

  // Adds the messages of all passes to the usage of the links.
  void count(Fabric& fabric, Usage& usage) const {
    InterruptPoll poll;
    for (const auto& [calls, passes] : passes_by_calls) {
      for (const Sent& sent : rounds | std::views::join) {
        poll();
        if (!sent.uses_network) continue;
        usage.carry_fluid(fabric.links(), fabric.route(sent.from, sent.to), sent.from,
                          calls[sent.position], passes * sent.bytes);
      }
    }
  }

  std::vector<std::vector<Sent>> rounds;
  // The key lists the call of each position.
  std::map<std::vector<uint32_t>, uint64_t> passes_by_calls;
};

}  // namespace foretrace
