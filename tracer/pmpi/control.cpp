#include "tracer/pmpi/control.h"

#include <array>
#include <map>

#include "tracer/pmpi/requests.h"

namespace foretrace::pmpi {
namespace {

struct Skipped {
  static constexpr size_t kMostChannels = 1 << 16;

  std::mutex mutex;
  std::map<std::array<uint32_t, 4>, uint64_t> counts;

  void write(Call& call) {
    for (const auto& [channel, count] : counts) {
      const auto [kind, communicator, peer, tag] = channel;
      call.before(Attribute{attributes::kCommunicator, communicator},
                  Attribute{attributes::kPeer, peer}, Attribute{attributes::kTag, tag})
          .put<record::ParameterUnsignedInt>(kind, count);
    }
    counts.clear();
  }
};

void write_what_was_skipped(Call& call) {
  auto& skipped = the<Skipped>();
  const Guard guard(skipped.mutex);
  skipped.write(call);
  for (const uint64_t id : the<Requests>().take_unwritten_receives()) {
    call.before().put<record::MpiIrecvRequest>(id);
  }
}

}  // namespace

void count_skipped(Call& call, attributes::Parameter kind, uint32_t communicator, uint32_t peer,
                   uint32_t tag) {
  auto& skipped = the<Skipped>();
  const Guard guard(skipped.mutex);
  ++skipped.counts[{kind, communicator, peer, tag}];
  if (skipped.counts.size() > Skipped::kMostChannels) skipped.write(call);
}

void control(Call& call, int level) {
  runtime::Process* process = runtime::Process::started();
  if (process == nullptr) return;
  const bool switches = (level == 0 || level == 1) && process->switch_off(level == 0);
  if (!call.records()) return;
  if (switches) {
    if (level == 1) write_what_was_skipped(call);
    call.after().put<record::MeasurementOnOff>(level == 1 ? OTF2_MEASUREMENT_ON
                                                          : OTF2_MEASUREMENT_OFF);
  }
  call.leave(Attribute{attributes::kLevel, static_cast<uint32_t>(level)});
}

}  // namespace foretrace::pmpi
