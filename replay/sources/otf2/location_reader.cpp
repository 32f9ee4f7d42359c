#include "replay/sources/otf2/location_reader.h"

#include <cmath>
#include <memory>
#include <string>

#include "replay/sources/otf2/block_size.h"

namespace foretrace::otf2 {
namespace {

using Role = Draft::Role;

class LocationReader : public Callee {
 public:
  LocationReader(std::string path, Rank rank, ImportState& state, Timeline& timeline)
      : path_(std::move(path)),
        rank_(rank),
        state_(state),
        timeline_(timeline),
        ps_per_tick_(1e12L / static_cast<long double>(state.definitions.ticks_per_second)) {}

  void begin_event(OTF2_TimeStamp time, uint64_t position, OTF2_AttributeList* list) {
    state_.poll();
    position_ = position;
    attributes_ = list;
    now_ = timeline_.see(to_time(time));
  }

  void on_enter(OTF2_RegionRef id) {
    const Region& entered = region(id);
    if (entered.kind.kind == CallClass::Kind::kCompute || depth_++ > 0) return;
    const auto site = attribute(attributes::kCallSite);
    const OTF2_StringRef text = site ? site->stringRef : OTF2_UNDEFINED_STRING;
    const auto [entry, added] =
        state_.call_of_region_and_site.try_emplace(uint64_t{id} << 32 | text);
    if (added) entry->second = state_.calls({entered.name, state_.definitions.strings[text]});
    timeline_.enter(now_, entered.kind, entry->second, entered.name);
  }

  void on_leave(OTF2_RegionRef id) {
    if (region(id).kind.kind == CallClass::Kind::kCompute || depth_ == 0) return;
    if (--depth_ == 0) timeline_.leave(now_);
  }

  void on_send(uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t bytes) {
    add_message(OpKind::kSend, peer, on, tag, bytes, Role::kWhole, 0);
  }
  void on_isend(uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t bytes, uint64_t request) {
    add_message(OpKind::kSend, peer, on, tag, bytes, Role::kStarts, request);
  }
  void on_receive(uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t bytes) {
    add_message(OpKind::kReceive, peer, on, tag, bytes, Role::kWhole, 0);
  }
  void on_irecv(uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t bytes, uint64_t request) {
    add_message(OpKind::kReceive, peer, on, tag, bytes, Role::kCompletes, request);
  }
  template <OpKind Kind, Role Part>
  void on_request(uint64_t request) {
    add(Op{.kind = Kind}, Part, request);
  }

  void on_collective_begin() {
    if (depth_ == 0) enter_unnamed();
  }
  void on_collective_end(OTF2_CollectiveOp code, OTF2_CommRef on, uint32_t root, uint64_t sent,
                         uint64_t received) {
    add(collective(code, on, root, sent, received), Role::kWhole, 0);
  }
  void on_collective_complete(OTF2_CollectiveOp code, OTF2_CommRef on, uint32_t root, uint64_t sent,
                              uint64_t received, uint64_t request) {
    add(collective(code, on, root, sent, received), Role::kCompletes, request);
  }

  void on_flush(OTF2_TimeStamp stop) { timeline_.flush(now_, to_time(stop)); }
  void on_measurement(OTF2_MeasurementMode mode) {
    timeline_.measure(now_, mode == OTF2_MEASUREMENT_ON);
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail(path_, ": event ", position_, " of rank ", rank_, ": ", cause...);
  }

  Time to_time(OTF2_TimeStamp ticks) {
    // An event's records mostly share one timestamp.
    if (ticks == converted_.first) return converted_.second;
    if (!state_.origin) state_.origin = ticks;
    const long double picoseconds = static_cast<int64_t>(ticks - *state_.origin) * ps_per_tick_;
    if (2 * std::abs(picoseconds) > kLongestTime.count()) {
      refuse("its time is more than 6 days from the trace's first event");
    }
    converted_ = {ticks, Time{std::llrint(picoseconds)}};
    return converted_.second;
  }

  std::optional<OTF2_AttributeValue> attribute(attributes::Id ours) const {
    const std::optional<OTF2_AttributeRef> id = state_.definitions.attributes.at(ours);
    if (!id || attributes_ == nullptr || !OTF2_AttributeList_TestAttributeByID(attributes_, *id)) {
      return std::nullopt;
    }
    OTF2_Type type = OTF2_TYPE_NONE;
    OTF2_AttributeValue value{};
    OTF2_AttributeList_GetAttributeByID(attributes_, *id, &type, &value);
    return value;
  }

  const Region& region(OTF2_RegionRef id) const {
    const auto found = state_.definitions.regions.find(id);
    if (found == state_.definitions.regions.end()) refuse("region ", id, " is not defined");
    return found->second;
  }

  const Communicator& communicator(OTF2_CommRef id) const {
    const auto found = state_.definitions.communicators.find(id);
    if (found == state_.definitions.communicators.end()) {
      refuse("communicator ", id, " is not defined for MPI");
    }
    return found->second;
  }

  uint32_t position_in(const Group& group, Rank rank) const {
    if (group.members.empty()) return 0;
    const auto found = group.positions.find(rank);
    if (found == group.positions.end()) refuse("rank ", rank, " is not in the communicator");
    return found->second;
  }

  Rank world_rank(const Communicator& on, uint32_t peer) const {
    const Group& group = state_.definitions.groups[on.group];
    if (group.members.empty()) return rank_;
    if (on.has_world_ranks) return group.members[position_in(group, peer)];
    std::span<const Rank> side = group.members;
    if (on.first_side > 0) {
      const bool in_first = position_in(group, rank_) < on.first_side;
      side = in_first ? side.subspan(on.first_side) : side.first(on.first_side);
    }
    if (peer >= side.size()) {
      refuse("peer ", peer, " is outside its communicator of ", side.size(), " ranks");
    }
    return side[peer];
  }

  void enter_unnamed() {
    static const std::string unnamed = "an unnamed MPI call";
    if (timeline_.in_call()) return;
    timeline_.enter(now_, {CallClass::Kind::kMessages}, state_.calls({unnamed, ""}), unnamed);
  }

  // A record outside any MPI region is a call of its own. No operation means none that is modelled.
  void add(const std::optional<Op>& op, Role role, uint64_t request) {
    if (!timeline_.in_call()) {
      ++state_.omissions.records_outside_calls;
      enter_unnamed();
    }
    if (timeline_.takes_records()) {
      if (!op) timeline_.mark_unmodelled();
      if (role != Role::kWhole || (op && op->kind != OpKind::kPause)) {
        timeline_.add(op.value_or(Op{}), role, request);
      }
    }
    if (depth_ == 0) timeline_.leave(now_);
  }

  void add_message(OpKind kind, uint32_t peer, OTF2_CommRef id, uint32_t tag, uint64_t bytes,
                   Role role, uint64_t request) {
    const Communicator& on = communicator(id);
    if (bytes > kLargestMessage) refuse("a message of ", bytes, " bytes exceeds the limit of 2^48");
    Op op{.kind = kind,
          .mode = timeline_.send_mode(),
          .communicator = on.index,
          .peer = world_rank(on, peer),
          .tag = tag,
          .bytes = bytes};
    if (const auto mode = attribute(attributes::kSendMode))
      op.mode = static_cast<SendMode>(mode->uint8);
    add(op, role, request);
  }

  // kPause for what is local, such as freeing a communicator.
  std::optional<Op> collective(OTF2_CollectiveOp code, OTF2_CommRef id, uint32_t root, Bytes sent,
                               Bytes received) {
    const bool ignored = timeline_.in_call() && !timeline_.takes_records();
    if (ignored || code == OTF2_COLLECTIVE_OP_DESTROY_HANDLE) return Op{};
    if (code > OTF2_COLLECTIVE_OP_CREATE_HANDLE) return std::nullopt;
    using enum Collective;
    const auto kind = static_cast<Collective>(code);
    // Score-P has no communicator to name on a rank that a creation leaves out.
    if (kind == kCreate && id == OTF2_UNDEFINED_COMM) return Op{};
    const Communicator& on = communicator(id);
    if (on.first_side > 0 && kind != kBarrier && kind != kCreate) return std::nullopt;

    const Group& group = state_.definitions.groups[on.group];
    const size_t ranks = std::max<size_t>(group.members.size(), 1);
    Op op{.kind = OpKind::kCollective,
          .collective = kind,
          .communicator = on.index,
          .position = position_in(group, rank_)};
    if (kind == kBcast || kind == kReduce || (kind >= kGather && kind <= kScatterv)) {
      op.peer = position_in(group, world_rank(on, root));
    }
    if (std::max(sent, received) > kLargestMessage) refuse("a collective exceeds 2^48 bytes");
    const auto stated = attribute(attributes::kBlockBytes);
    op.bytes = block_size(kind, {sent, received, op.position, ranks, op.peer == op.position},
                          stated ? &stated->uint64 : nullptr);
    if (ranks > 1 && is_uneven(kind)) ++state_.omissions.uneven_collectives;
    if (ranks > 1 && !stated && hides_in_place(kind)) ++state_.omissions.guessed_in_place;
    return op;
  }

  std::string path_;
  Rank rank_;
  ImportState& state_;
  Timeline& timeline_;
  long double ps_per_tick_;
  uint64_t position_ = 0;
  OTF2_AttributeList* attributes_ = nullptr;
  Time now_{};
  std::pair<OTF2_TimeStamp, Time> converted_{OTF2_UNDEFINED_TIMESTAMP, {}};
  uint64_t depth_ = 0;
};

// Calls `Method` with the event's own fields; without one, only notes the event's time.
template <auto... Method>
constexpr auto kCall = [](OTF2_LocationRef, OTF2_TimeStamp time, uint64_t position, void* user,
                          OTF2_AttributeList* list, auto... fields) {
  auto& reader = *static_cast<LocationReader*>(user);
  return reader.guard([&] {
    reader.begin_event(time, position, list);
    [[maybe_unused]] const auto call = [&](auto method) { (reader.*method)(fields...); };
    (call(Method), ...);
  });
};

OTF2_EvtReaderCallbacks* make_callbacks() {
  using Reader = LocationReader;
  OTF2_EvtReaderCallbacks* table = OTF2_EvtReaderCallbacks_New();
  OTF2_EvtReaderCallbacks_SetEnterCallback(table, kCall<&Reader::on_enter>);
  OTF2_EvtReaderCallbacks_SetLeaveCallback(table, kCall<&Reader::on_leave>);
  OTF2_EvtReaderCallbacks_SetMpiSendCallback(table, kCall<&Reader::on_send>);
  OTF2_EvtReaderCallbacks_SetMpiIsendCallback(table, kCall<&Reader::on_isend>);
  OTF2_EvtReaderCallbacks_SetMpiRecvCallback(table, kCall<&Reader::on_receive>);
  OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(table, kCall<&Reader::on_irecv>);
  OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(
      table, kCall<&Reader::on_request<OpKind::kReceive, Role::kStarts>>);
  OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(
      table, kCall<&Reader::on_request<OpKind::kSend, Role::kCompletes>>);
  OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(
      table, kCall<&Reader::on_request<OpKind::kPause, Role::kCompletes>>);
  OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(
      table, kCall<&Reader::on_request<OpKind::kCollective, Role::kStarts>>);
  OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(
      table, kCall<&Reader::on_collective_complete>);
  OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(table, kCall<&Reader::on_collective_begin>);
  OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(table, kCall<&Reader::on_collective_end>);
  OTF2_EvtReaderCallbacks_SetBufferFlushCallback(table, kCall<&Reader::on_flush>);
  OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(table, kCall<&Reader::on_measurement>);
  OTF2_EvtReaderCallbacks_SetProgramBeginCallback(table, kCall<>);
  OTF2_EvtReaderCallbacks_SetProgramEndCallback(table, kCall<>);
  OTF2_EvtReaderCallbacks_SetThreadBeginCallback(table, kCall<>);
  OTF2_EvtReaderCallbacks_SetThreadEndCallback(table, kCall<>);
  return table;
}

}  // namespace

void read_location(Archive& archive, OTF2_LocationRef location, Rank rank, ImportState& state,
                   Timeline& timeline) {
  static const std::unique_ptr<OTF2_EvtReaderCallbacks, void (*)(OTF2_EvtReaderCallbacks*)>
      callbacks(make_callbacks(), OTF2_EvtReaderCallbacks_Delete);
  LocationReader reader(archive.path_of(location, ".evt"), rank, state, timeline);
  archive.read_events(location, callbacks.get(), &reader, reader);
  timeline.leave(timeline.last_event());
}

}  // namespace foretrace::otf2
