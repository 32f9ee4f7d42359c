#include "replay/readers/otf2/location_reader.h"

#include <string>

#include "replay/readers/call_site.h"
#include "replay/readers/otf2/call_paths.h"
#include "replay/readers/otf2/eztrace.h"
#include "replay/readers/otf2/record_fields.h"
#include "replay/readers/otf2/silent_calls.h"
#include "replay/readers/otf2/window_reader.h"

namespace foretrace::otf2 {
namespace {

using Role = Draft::Role;
using Kind = CallClass::Kind;

// Handles one thread's OTF2 records. The base class WindowReader handles RMA and file records.
class LocationReader : public WindowReader {
 public:
  LocationReader(Reading& reading, Event& event, const Thread& thread)
      : WindowReader(event, thread.timeline, thread.epochs),
        reading_(reading),
        event_(event),
        timeline_(thread.timeline),
        collectives_(event, thread.timeline, thread.started),
        matched_(thread.matched),
        silent_(event, thread.timeline, thread.epochs, thread.matched, thread.number),
        paths_(event, thread.timeline) {}

  [[gnu::always_inline]] void begin_event(OTF2_TimeStamp time) {
    event_.import.poll();
    ++events_;
    now_ = timeline_.see(event_.to_time(time));
  }

  void on_enter(OTF2_RegionRef id) {
    const Region& entered = event_.region(id);
    if (entered.profile != 0 && depth_ == 0) timeline_.regions().enter(now_, entered.profile);
    if (entered.kind.kind == Kind::kCompute || depth_++ > 0) return;
    open_.region = &entered;
    open_.id = id;
    open_.entered = now_;
    open_.events = events_;
    open_.made = OTF2_UNDEFINED_COMM;
    const auto site = static_cast<OTF2_StringRef>(
        event_.attribute(attributes::kCallSite).value_or(OTF2_UNDEFINED_STRING));
    const uint32_t around = timeline_.regions().innermost();
    Import& import = event_.import;
    const uint32_t call = reading_.calls({id, site, around}, [&] {
      return import.calls({entered.name, decode_call_site(event_.definitions.strings[site]),
                           import.regions.profiles[around].name});
    });
    timeline_.enter(now_, entered.kind, call, entered.name);
    if (!event_.has_attributes()) return;
    const auto compute = event_.nanoseconds(attributes::kCompute);
    import.uses_cpu_clock |= compute.has_value();
    timeline_.mark_compute(compute, core_use());
  }

  void on_leave(OTF2_RegionRef id) {
    const Region& left =
        open_.region != nullptr && id == open_.id ? *open_.region : event_.region(id);
    if (left.profile != 0 && depth_ == 0) timeline_.regions().leave(now_, left.profile);
    if (left.kind.kind == Kind::kCompute || depth_ == 0) return;
    if (event_.has_attributes() && timeline_.takes_records()) read_outcome(left);
    if (const auto wait = event_.nanoseconds(attributes::kCoreWait))
      timeline_.mark_core_wait(*wait);
    if (--depth_ > 0) return;
    silent_.leave(*std::exchange(open_.region, nullptr), open_.entered, now_,
                  events_ == open_.events + 1);
  }

  // With stack unwinding, Score-P writes calling-context records instead of Enter and Leave.
  void on_enter_context(OTF2_CallingContextRef context, uint32_t distance) {
    const OTF2_RegionRef id = event_.definitions.region_of(context);
    if (depth_ == 0) paths_.move_to(now_, context, distance);
    if (event_.region(id).profile == 0) on_enter(id);
  }
  void on_leave_context(OTF2_CallingContextRef context) {
    const OTF2_RegionRef id = event_.definitions.region_of(context);
    if (event_.region(id).profile == 0) on_leave(id);
    if (depth_ > 0) return;
    paths_.move_to(now_, context, 1);
    paths_.leave(now_);
  }
  void on_sample(OTF2_CallingContextRef context, uint32_t distance) {
    pass_over();
    if (depth_ == 0) paths_.move_to(now_, context, distance);
  }

  template <OpKind Way, Role Part, class... Request>
  void on_message(uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t bytes, Request... id) {
    if (event_.definitions.is_eztrace && eztrace::is_null(peer)) return;
    if (bytes > kLargestMessage) fail("a message of ", bytes, " bytes exceeds the limit of 2^48");
    if constexpr (Way == OpKind::kReceive && Part == Role::kCompletes) {
      const bool is_open = peer == OTF2_UNDEFINED_UINT32 || tag == OTF2_UNDEFINED_UINT32;
      if (is_open && event_.import.has_every_record) return complete_open(peer, on, tag, id...);
    }
    if constexpr (Way == OpKind::kReceive)
      return add(receive(message(peer, on, tag, bytes)), Part, id...);
    SendOp op{message(peer, on, tag, bytes), bytes, timeline_.open_kind().mode};
    if (const auto mode = event_.attribute(attributes::kSendMode)) {
      if (*mode > static_cast<uint64_t>(SendMode::kBuffered)) fail("unknown send mode ", *mode);
      op.mode = static_cast<SendMode>(*mode);
    }
    if (open_.region != nullptr && !event_.import.has_every_record) {
      const bool starts = open_.region->quirk == score_p::Quirk::kStart;
      if constexpr (Part == Role::kStarts) {
        if (starts) op.mode = silent_.mode_of(id...);
      } else if (starts || open_.region->makes_request) {
        // Without Score-P's MPI group `xnonblock`, a non-blocking send is recorded as MpiSend, and
        // the trace does not say when it completes.
        return add(op, Role::kStarts, OTF2_UNDEFINED_UINT64);
      }
    }
    add(op, Part, id...);
  }
  template <OpKind Way, Role Part>
  void on_request(uint64_t request) {
    if (Way == OpKind::kCollective) collectives_.start(request);
    add(std::variant_alternative_t<static_cast<size_t>(Way), OpPayload>{}, Part, request);
  }

  void on_collective_begin() {
    if (depth_ == 0) enter_unnamed();
  }
  void on_collective_end(OTF2_CollectiveOp code, OTF2_CommRef on, uint32_t root, uint64_t sent,
                         uint64_t received) {
    if (open_.region != nullptr && open_.region->quirk == score_p::Quirk::kCreatesAmongMembers) {
      on = creation_on(on);
    }
    add(collectives_.end({code, on, root, sent, received}, std::nullopt), Role::kWhole);
  }
  void on_create(OTF2_CommRef made) { open_.made = made; }
  void on_collective_complete(OTF2_CollectiveOp code, OTF2_CommRef on, uint32_t root, uint64_t sent,
                              uint64_t received, uint64_t request) {
    add(collectives_.end({code, on, root, sent, received}, request), Role::kCompletes, request);
  }

  void on_parameter(OTF2_ParameterRef id, uint64_t value) {
    using namespace attributes;
    const auto found = event_.definitions.parameters.find(id);
    if (found == event_.definitions.parameters.end()) return;
    const Parameter parameter = found->second;
    if (parameter == kBytesTo || parameter == kBytesFrom) {
      collectives_.note_peers(parameter == kBytesFrom, value);
    } else if (parameter == kFlushStarts || parameter == kFlushEnds) {
      add(PauseOp{}, parameter == kFlushStarts ? Role::kStarts : Role::kCompletes, value);
    } else if (parameter == kSkippedCollectives) {
      const Handle& on = event_.communicator(event_.attribute(kCommunicator).value_or(0));
      add(CollectiveOp{.communicator = on.index}, Role::kSkips, value);
    } else {
      const MessageOp skipped = stated_message();
      add(parameter == kSkippedSends ? OpPayload(SendOp{skipped}) : ReceiveOp{skipped},
          Role::kSkips, value);
    }
  }

  void on_program_end() { timeline_.end_program(core_use()); }
  void on_flush(OTF2_TimeStamp stop) {
    pass_over();
    timeline_.flush(now_, event_.to_time(stop));
  }
  void on_measurement(OTF2_MeasurementMode mode) {
    if (!event_.import.can_switch_off) timeline_.measure(now_, mode == OTF2_MEASUREMENT_ON);
  }

 private:
  // The outermost MPI call that the thread is in.
  struct Open {
    const Region* region = nullptr;
    OTF2_RegionRef id = 0;
    Time entered{};
    uint64_t events = 0;
    OTF2_CommRef made = OTF2_UNDEFINED_COMM;
  };

  // Keeps the current event from counting as a record of the MPI call that it falls into.
  void pass_over() { --events_; }

  // Returns the communicator for a creating call in which only the new communicator's members take
  // part. Score-P before 8.4 names the wrong communicator in such a call's record.
  [[nodiscard]] OTF2_CommRef creation_on(OTF2_CommRef named) const {
    if (!score_p::is_before(event_.import.creator, {8, 4})) return named;
    return event_.definitions.communicators.contains(open_.made) ? open_.made : OTF2_UNDEFINED_COMM;
  }

  [[nodiscard, gnu::always_inline]] Timeline::CoreUse core_use() const {
    using namespace attributes;
    return {event_.nanoseconds(kCoreWait).value_or(Time{}),
            event_.nanoseconds(kAsleep).value_or(Time{}),
            event_.nanoseconds(kOtherThreads).value_or(Time{}),
            event_.nanoseconds(kSystem).value_or(Time{}),
            event_.attribute(kFaults).value_or(0),
            event_.attribute(kPace).value_or(0)};
  }

  // Reads the attributes that Foretrace's recorder attaches to a Leave event.
  void read_outcome(const Region& left) {
    using namespace attributes;
    if (const auto polls = event_.attribute(kPolls)) {
      timeline_.mark_polls(*polls, event_.nanoseconds(kPollGaps).value_or(Time{}),
                           event_.attribute(kSeveralSites).value_or(0) != 0);
    } else if (event_.attribute(kPeer)) {
      const bool is_matched = bare_name(left.name).ends_with("mprobe");
      add(receive(stated_message()), Role::kProbes, is_matched ? 1 : 0);
    } else if (const auto on = event_.attribute(kCommunicator)) {
      timeline_.mark_buffer(event_.communicator(*on).index);
    } else if (const auto level = event_.attribute(kLevel)) {
      if (event_.import.can_switch_off) timeline_.control(now_, static_cast<int32_t>(*level));
    } else if (event_.attribute(kOutsideJob) || event_.attribute(kKeepsTime)) {
      timeline_.mark_unmodelled();
    } else if (event_.attribute(kIsLocal)) {
      timeline_.add({});
    }
  }

  [[nodiscard, gnu::always_inline]] MessageOp message(uint64_t peer, uint64_t communicator,
                                                      uint64_t tag, Bytes bytes = 0) const {
    const Handle& on = event_.communicator(communicator);
    const uint64_t blocks = event_.attribute(attributes::kBlocks).value_or(0);
    const Bytes fragment = blocks > 0 && bytes > 0
                               ? std::clamp<Bytes>((bytes + blocks / 2) / blocks, 1, UINT32_MAX)
                               : 0;
    return {.communicator = on.index,
            .peer = event_.view(on).rank_of_peer(event_.peer(on, peer)),
            .tag = static_cast<uint32_t>(tag),
            .fragment = static_cast<uint32_t>(fragment)};
  }

  [[nodiscard, gnu::always_inline]] ReceiveOp receive(const MessageOp& message) const {
    const uint64_t wildcard = event_.attribute(attributes::kWildcard).value_or(0);
    if (wildcard > static_cast<uint64_t>(Wildcard::kSourceAndTag))
      fail("unknown wildcard code ", wildcard);
    return {message, static_cast<Wildcard>(wildcard)};
  }

  // Completes a receive whose record lacks the sender or the tag, using the survey pass's
  // inference.
  void complete_open(uint32_t peer, OTF2_CommRef on, uint32_t tag, uint64_t request) {
    using Stage = MatchedReceives::Stage;
    if (matched_.stage == Stage::kUnneeded) matched_.stage = Stage::kNeeded;
    if (matched_.stage == Stage::kNeeded) return;
    const bool has_peer = peer != OTF2_UNDEFINED_UINT32;
    ReceiveOp op = receive(message(has_peer ? peer : 0, on, tag));
    const auto origin = matched_.open.origin(
        {event_.rank, 0, op.communicator, has_peer ? std::optional(op.peer) : std::nullopt,
         tag != OTF2_UNDEFINED_UINT32 ? std::optional(tag) : std::nullopt},
        request);
    if (!origin) return;
    std::tie(op.peer, op.tag) = *origin;
    add(op, Role::kCompletes, request);
  }

  [[nodiscard]] MessageOp stated_message() const {
    const auto field = [&](attributes::Id id) { return event_.attribute(id).value_or(0); };
    return message(field(attributes::kPeer), field(attributes::kCommunicator),
                   field(attributes::kTag));
  }

  void enter_unnamed() {
    static const std::string unnamed = "an unnamed MPI call";
    if (timeline_.in_call()) return;
    timeline_.enter(now_, {Kind::kMessages}, event_.import.calls({unnamed}), unnamed);
  }

  // Adds an operation to the open call, or marks the call as unmodelled if `op` is empty. A record
  // outside any MPI region becomes a call of its own.
  [[gnu::noinline]] void add(const std::optional<OpPayload>& op, Role role, uint64_t request = 0) {
    if (!timeline_.in_call()) {
      ++event_.import.omissions.records_outside_calls;
      enter_unnamed();
    }
    if (timeline_.takes_records()) {
      if (!op) timeline_.mark_unmodelled();
      if (role != Role::kWhole || (op && !std::holds_alternative<PauseOp>(*op))) {
        timeline_.add(op.value_or(PauseOp{}), role, request);
      }
      if (op && matched_.stage == MatchedReceives::Stage::kSurveying) {
        matched_.note_message(event_.rank, {*op}, role, request, now_);
      }
    }
    if (depth_ == 0) timeline_.leave(now_);
  }
  // Spares the usual message its copies.
  template <std::derived_from<MessageOp> Payload>
  [[gnu::always_inline]] void add(Payload op, Role role, uint64_t request = 0) {
    const bool is_usual = depth_ > 0 && timeline_.takes_records() &&
                          matched_.stage != MatchedReceives::Stage::kSurveying;
    is_usual ? timeline_.add(op, role, request) : add(OpPayload(op), role, request);
  }

  Reading& reading_;
  Event& event_;
  Timeline& timeline_;
  CollectiveReader collectives_;
  MatchedReceives& matched_;
  SilentCalls silent_;
  CallPaths paths_;
  Open open_;
  uint64_t events_ = 0;
  Time now_{};
  uint64_t depth_ = 0;
};

}  // namespace

void read_thread(Archive& archive, Reading& reading, const Thread& thread) {
  Event event(reading, thread.rank);
  LocationReader reader(reading, event, thread);
  EventFile file(archive, thread.location, event);
  RecordFields records(file, reader);
  file.read([&](uint8_t mark) __attribute__((always_inline)) { records.handle(mark); },
            [&] {
              return concat(archive.path_of(thread.location, ".evt"), ": event ", file.position(),
                            " of rank ", thread.rank);
            });
  thread.timeline.leave(thread.timeline.last_event());
}

}  // namespace foretrace::otf2
