#include "replay/sources/otf2/collective_reader.h"

#include <utility>

#include "replay/sources/otf2/block_size.h"
#include "replay/sources/otf2/eztrace.h"

namespace foretrace::otf2 {
namespace {

using enum Collective;

Collective among_neighbours(Collective kind) {
  if (kind < kAllgather || kind > kAlltoallw) fail("a neighbourhood has no ", name_of(kind));
  const int step = static_cast<int>(kind) - static_cast<int>(kAllgather);
  return static_cast<Collective>(static_cast<int>(kNeighborAllgather) + step);
}

}  // namespace

void CollectiveReader::note_peers(bool incoming, Bytes bytes) {
  peers_.push_back(
      {incoming, static_cast<uint32_t>(event_.attribute(attributes::kPeer).value_or(0)),
       static_cast<uint32_t>(event_.attribute(attributes::kPeers).value_or(1)), bytes});
}

CollectiveReader::Start CollectiveReader::take_start() {
  return {timeline_.open_kind().detail == CallClass::Detail::kNeighbourhood,
          std::exchange(peers_, {})};
}

void CollectiveReader::find_sizes(const Record& record, const Communicators::View& on, Start start,
                                  Op& op) {
  if (const auto stated = event_.attribute(attributes::kBlockBytes)) {
    op.bytes = *stated;
    op.is_in_place = event_.attribute(attributes::kInPlace).value_or(0) != 0;
    const uint64_t reduction = event_.attribute(attributes::kReduction).value_or(0);
    if (reduction > static_cast<uint64_t>(Reduction::kOrdered)) fail("no reduction is ", reduction);
    op.reduction = static_cast<Reduction>(reduction);
    op.has_peers = is_uneven(op.collective) || start.is_neighbourhood;
    for (PeerBytes& run : start.peers) {
      if (run.count == 0) fail("a collective has a size for no peer");
      run.first = on.position_of_peer(uint64_t{run.first} + run.count - 1) - (run.count - 1);
    }
    if (op.has_peers) op.peers = timeline_.keep(std::move(start.peers));
    return;
  }
  const size_t ranks = on.size();
  const bool is_eztrace = event_.definitions.is_eztrace;
  const auto own = is_eztrace ? eztrace::block(op.collective, record.sent, record.received, ranks)
                              : std::nullopt;
  op.bytes = own.value_or(block_size(
      op.collective, {record.sent, record.received, op.position, ranks, op.peer == op.position}));
  Omissions& omissions = event_.import.omissions;
  if (ranks > 1 && is_uneven(op.collective)) ++omissions.uneven_collectives;
  if (ranks > 1 && !is_eztrace && hides_in_place(op.collective)) ++omissions.guessed_in_place;
}

std::optional<Op> CollectiveReader::end(const Record& record, std::optional<uint64_t> request) {
  auto earlier = request ? started_.extract(*request) : Started::node_type{};
  Start start = earlier ? std::move(earlier.mapped()) : take_start();
  // The name of MPI_Start does not show it.
  start.is_neighbourhood |= event_.attribute(attributes::kNeighbourhood).value_or(0) != 0;
  const bool ignored = timeline_.in_call() && !timeline_.takes_records();
  if (ignored || record.code == OTF2_COLLECTIVE_OP_DESTROY_HANDLE) return Op{};
  if (record.code > OTF2_COLLECTIVE_OP_CREATE_HANDLE) return std::nullopt;
  const bool creates = record.code == OTF2_COLLECTIVE_OP_CREATE_HANDLE;
  // Score-P has no communicator to name on a rank that a creation leaves out.
  if (creates && record.communicator == OTF2_UNDEFINED_COMM) return Op{};
  const Handle& handle = event_.communicator(record.communicator);
  const Communicators::View on = event_.view(handle);
  const auto kind = creates ? kCreate : static_cast<Collective>(record.code);

  // Other tools have neither a rank's neighbours, nor sizes that hold between two groups.
  const bool needs_more =
      start.is_neighbourhood || (on.first_side > 0 && kind != kBarrier && !creates);
  if (needs_more && !event_.attribute(attributes::kBlockBytes)) return std::nullopt;

  Op op = on.collective(start.is_neighbourhood ? among_neighbours(kind) : kind);
  if (has_root(kind) && on.first_side > 0 && record.root >= OTF2_COLLECTIVE_ROOT_THIS_GROUP) {
    op.peer = record.root == OTF2_COLLECTIVE_ROOT_SELF ? op.position : kNoRank;
  } else if (has_root(kind) && on.size() > 1) {
    op.peer = on.position_of_peer(event_.peer(handle, record.root));
  }
  find_sizes(record, on, std::move(start), op);
  if (std::max({record.sent, record.received, op.bytes}) > kLargestMessage) {
    fail("a collective exceeds 2^48 bytes");
  }
  return op;
}

}  // namespace foretrace::otf2
