// A Bsend above the eager limit returns once its data is in the attached buffer. From there it goes
// by rendezvous, and MPI_Buffer_detach waits for that. A thread's sends count as one buffer.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>

#include "replay/core/source.h"
#include "replay/mpi/actor.h"
#include "replay/sources/call_class.h"

namespace foretrace {

class BufferedSends {
 public:
  // Forgets those that are over by now, for which no call can have to wait.
  void add(const Actor& actor, Request request, Messages& messages) {
    std::deque<Request>& own = of_stream_[actor.stream];
    for (; !own.empty(); own.pop_front()) {
      if (messages[own.front().message].ends[kSender].done > actor.clock) break;
      messages.release(own.front().message);
    }
    own.push_back(request);
  }

  // Calls `await(request)` for each send that the actor's call waits for.
  void in_call(const Actor& actor, const Source& source, const auto& await) {
    if (of_stream_.empty()) return;
    const auto own = of_stream_.find(actor.stream);
    if (own == of_stream_.end() || !empties_buffer(source.call(actor.call))) return;
    for (const Request request : own->second) await(request);
    of_stream_.erase(own);
  }

 private:
  static bool empties_buffer(const CallName& call) {
    const std::string name = bare_name(call.function);
    return name == "buffer_detach" || name == "buffer_flush" || name.ends_with("_detach_buffer") ||
           name.ends_with("_flush_buffer");
  }

  std::unordered_map<uint32_t, std::deque<Request>> of_stream_;
};

}  // namespace foretrace
