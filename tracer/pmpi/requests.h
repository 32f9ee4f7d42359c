// What each outstanding request stands for, from its start to its completion.
#pragma once

#include <mpi.h>
#include <otf2/otf2.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "tracer/format/attributes.h"
#include "tracer/pmpi/sizes.h"

namespace foretrace::pmpi {

struct Request {
  // kNothing involves MPI_PROC_NULL, and leaves no record.
  enum class Kind : uint8_t { kNothing, kSend, kReceive, kCollective };

  Kind kind = Kind::kNothing;
  uint32_t communicator = 0;
  uint32_t peer = 0;  // or root
  uint32_t tag = 0;
  Sizes sizes{};
  OTF2_CollectiveOp operation = 0;
  attributes::SendMode mode = attributes::SendMode::kStandard;
  bool persistent = false;
  bool active = true;
  uint64_t id = 0;
};

// Open MPI gives one shared handle to all requests that complete at once, so a handle can stand
// for several. The variable that holds it tells them apart; if it was copied, any of them will do.
class Requests {
 public:
  uint64_t add(const MPI_Request* variable, Request request) {
    const std::scoped_lock lock(mutex_);
    request.id = ++last_id_;
    outstanding_.emplace(key(*variable, variable), request);
    return request.id;
  }

  void add_persistent(const MPI_Request* variable, Request request) {
    request.persistent = true;
    request.active = false;
    add(variable, request);
  }

  std::optional<Request> start(const MPI_Request* variable) {
    const std::scoped_lock lock(mutex_);
    const auto entry = find(*variable, variable);
    if (entry == outstanding_.end()) return std::nullopt;
    entry->second.active = true;
    return entry->second;
  }

  // `handle` is what `variable` held before the call that completed it.
  std::optional<Request> complete(MPI_Request handle, const MPI_Request* variable) {
    const std::scoped_lock lock(mutex_);
    const auto entry = find(handle, variable);
    if (entry == outstanding_.end() || !entry->second.active) return std::nullopt;
    entry->second.active = false;
    const Request request = entry->second;
    if (!request.persistent) outstanding_.erase(entry);
    return request;
  }

  void forget(const MPI_Request* variable) {
    const std::scoped_lock lock(mutex_);
    const auto entry = find(*variable, variable);
    if (entry != outstanding_.end()) outstanding_.erase(entry);
  }

  // A matched probe's message handle is all that its receive knows of the communicator.
  void add_message(MPI_Message handle, uint32_t communicator) {
    const std::scoped_lock lock(mutex_);
    messages_[handle] = communicator;
  }

  std::optional<uint32_t> take_message(MPI_Message handle) {
    const std::scoped_lock lock(mutex_);
    const auto entry = messages_.extract(handle);
    if (entry.empty() || handle == MPI_MESSAGE_NO_PROC) return std::nullopt;
    return entry.mapped();
  }

 private:
  using Key = std::pair<uintptr_t, uintptr_t>;
  using Table = std::multimap<Key, Request>;

  // A handle is an integer in MPICH and a pointer in Open MPI.
  static uintptr_t number(int handle) { return static_cast<uintptr_t>(handle); }
  static uintptr_t number(const void* handle) { return reinterpret_cast<uintptr_t>(handle); }
  static Key key(MPI_Request handle, const MPI_Request* variable) {
    return {number(handle), reinterpret_cast<uintptr_t>(variable)};
  }

  Table::iterator find(MPI_Request handle, const MPI_Request* variable) {
    const Key exact = key(handle, variable);
    auto entry = outstanding_.lower_bound(exact);
    if (entry != outstanding_.end() && entry->first == exact) return entry;
    entry = outstanding_.lower_bound({exact.first, 0});
    const bool found = entry != outstanding_.end() && entry->first.first == exact.first;
    return found ? entry : outstanding_.end();
  }

  std::mutex mutex_;
  Table outstanding_;
  std::unordered_map<MPI_Message, uint32_t> messages_;
  uint64_t last_id_ = 0;
};

}  // namespace foretrace::pmpi
