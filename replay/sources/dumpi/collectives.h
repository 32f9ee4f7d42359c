// Makes operations of DUMPI's collectives, which have all their arguments.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "replay/sources/dumpi/datatypes.h"
#include "replay/sources/timeline.h"

namespace foretrace::dumpi {

inline std::optional<Collective> collective_named(const std::string& function) {
  const auto* end = kCollectiveNames.begin() + static_cast<size_t>(Collective::kCreate);
  const auto* found = std::find(kCollectiveNames.begin(), end, bare_name(function));
  if (found == end) return std::nullopt;
  return static_cast<Collective>(found - kCollectiveNames.begin());
}

// Only the arguments that MPI reads on this rank are believed.
inline Op collective(Collective kind, const Record& record, const Communicators::View& on,
                     Datatypes& datatypes, Timeline& timeline) {
  using enum Collective;
  Op op = on.collective(kind);
  if (has_root(kind)) op.peer = on.position_of_peer(static_cast<uint64_t>(record.at("root")));
  const bool is_root = op.peer == op.position;
  std::vector<PeerBytes> peers;
  const auto list = [&](bool incoming, std::string_view counts, std::string_view types) {
    op.has_peers = true;
    for (uint32_t peer = 0; peer < on.size(); ++peer) {
      const int64_t type = record.at(types, kind == kAlltoallw ? peer : 0);
      const Bytes bytes = datatypes.bytes(record.at(counts, peer), type);
      if (bytes > 0) peers.push_back({incoming, peer, 1, bytes});
    }
  };
  const auto block = [&](bool sent) {
    return datatypes.bytes(record.at(sent ? "sendcount" : "recvcount"),
                           record.at(sent ? "sendtype" : "recvtype"));
  };
  if (kind == kGather || kind == kScatter) {
    op.bytes = block(is_root == (kind == kScatter));
  } else if (kind == kGatherv && !is_root) {
    op.bytes = block(true);
  } else if (kind == kScatterv && is_root) {
    list(false, "sendcounts", "sendtype");
  } else if (kind == kAllgather || kind == kAlltoall) {
    op.bytes = block(false);
  } else if (kind == kAllgatherv || kind == kReduceScatter) {
    list(kind == kAllgatherv, "recvcounts", record.either("recvtype", "datatype"));
  } else if (kind == kAlltoallv || kind == kAlltoallw) {
    const bool in_place = record.list("sendcounts").empty();
    const std::string_view received = record.either("recvtype", "recvtypes");
    list(true, "recvcounts", received);
    list(false, in_place ? "recvcounts" : "sendcounts",
         in_place ? received : record.either("sendtype", "sendtypes"));
  } else if (record.has("count")) {
    op.bytes = datatypes.bytes(record.at("count"), record.at("datatype"));
  }
  if (op.has_peers) op.peers = timeline.keep(std::move(peers));
  return op;
}

}  // namespace foretrace::dumpi
