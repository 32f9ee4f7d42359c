// What each outstanding request stands for, from its start to its completion.
#pragma once

#include <mpi.h>
#include <otf2/OTF2_Events.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "tracer/format/attributes.h"
#include "tracer/pmpi/handles.h"

namespace foretrace::pmpi {

struct Request {
  // kNothing leaves no record: it involves MPI_PROC_NULL, or started while recording was off.
  enum class Kind : uint8_t { kNothing, kSend, kReceive, kCollective, kAccess, kFile, kOutsideJob };

  Kind kind = Kind::kNothing;
  OTF2_CollectiveOp operation = 0;
  attributes::SendMode mode = attributes::SendMode::kStandard;
  bool persistent = false;
  bool active = true;
  bool start_is_written = true;
  uint32_t on = 0;    // a communicator, window or file
  uint32_t peer = 0;  // or root
  uint32_t tag = 0;
  uint64_t sent = 0;
  uint64_t received = 0;
  uint64_t block = 0;
  uint64_t id = 0;
};

// Both MPIs give one shared handle to all requests that complete at once, so a handle can stand
// for several. The variable that holds it tells them apart; if it was copied, as Fortran's bindings
// do, the oldest will do.
class Requests {
 public:
  uint64_t new_id() {
    const Guard guard(mutex_);
    return ++last_id_;
  }

  void add(const MPI_Request* variable, const Request& request) {
    const Guard guard(mutex_);
    queue_of(*variable).push_back({variable, request});
  }

  // Of a persistent request. A start while recording is off has no record.
  std::optional<Request> start(MPI_Request handle, bool is_written) {
    const Guard guard(mutex_);
    Queue& queue = queue_of(handle);
    if (queue.empty()) return std::nullopt;
    Request& request = queue.back().request;
    request.active = true;
    request.start_is_written = is_written;
    return request;
  }

  // `handle` is what `variable` held before the call that completed or freed it.
  std::optional<Request> complete(MPI_Request handle, const MPI_Request* variable,
                                  bool frees = false) {
    const Guard guard(mutex_);
    Queue& queue = queue_of(handle);
    if (queue.empty()) return std::nullopt;
    const auto entry = find(queue, variable);
    std::optional<Request> request = entry->request;
    if (!std::exchange(entry->request.active, false)) request.reset();
    if (entry->request.persistent && !frees) return request;
    if (entry == queue.begin()) {
      queue.pop_front();
    } else {
      queue.erase(entry);
    }
    return request;
  }

  // The ids of the active receives that have no start in the trace, oldest first. Now they count
  // as having one.
  std::vector<uint64_t> take_unwritten_receives() {
    const Guard guard(mutex_);
    std::vector<uint64_t> ids;
    for (auto& [handle, queue] : queues_) {
      for (auto& [variable, request] : queue) {
        if (request.kind != Request::Kind::kReceive || !request.active) continue;
        if (!std::exchange(request.start_is_written, true)) ids.push_back(request.id);
      }
    }
    std::ranges::sort(ids);
    return ids;
  }

 private:
  struct Entry {
    const MPI_Request* variable;
    Request request;
  };
  using Queue = std::deque<Entry>;

  // MPI uses its handles again, so empty queues are worth keeping and stay few.
  Queue& queue_of(MPI_Request handle) { return queues_[handle]; }

  // Programs complete requests in the order of their starts, or else close to either end.
  static Queue::iterator find(Queue& queue, const MPI_Request* variable) {
    constexpr size_t kReach = 64;
    for (size_t step = 0; step < std::min(queue.size(), kReach); ++step) {
      for (const size_t place : {step, queue.size() - 1 - step}) {
        if (queue[place].variable == variable) return queue.begin() + static_cast<ptrdiff_t>(place);
      }
    }
    return queue.begin();
  }

  std::mutex mutex_;
  std::unordered_map<MPI_Request, Queue> queues_;
  uint64_t last_id_ = 0;
};

}  // namespace foretrace::pmpi
