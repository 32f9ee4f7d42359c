#include "replay/mpi/stalls.h"

#include <algorithm>
#include <utility>

namespace foretrace {
namespace {

constexpr size_t kThreadsNamed = 16;

std::string reason(const Cause& cause, Side side) {
  const auto* promise = std::get_if<Promise>(&cause);
  if (promise != nullptr && promise->kind == Promise::Kind::kCollective)
    return "for a non-blocking collective";
  if (promise != nullptr && promise->kind == Promise::Kind::kLock)
    return concat("for the lock of rank ", promise->envelope.to, "'s window");
  if (promise != nullptr) side = kReceiver;
  const Envelope& envelope =
      promise != nullptr ? promise->envelope : std::get<Message>(cause).envelope;
  const Rank peer = side == kSender ? envelope.to : envelope.from;
  if (envelope.collective == Envelope::kOneSided)
    return concat("for rank ", peer, " to open or close its epoch");
  if (envelope.collective != 0) {
    return concat("for rank ", peer, "'s part in the ",
                  kCollectiveNames.at(envelope.collective - 1));
  }
  if (side == kReceiver)
    return concat("for a message from rank ", peer, " with tag ", envelope.tag);
  return concat("for rank ", peer, " to receive ", std::get<Message>(cause).bytes,
                " bytes with tag ", envelope.tag);
}

}  // namespace

void fail_on_deadlock(std::span<const Actor> threads, const OpReader& reader, Requests& requests) {
  size_t stuck = 0;
  bool send_waits = false;
  std::string lines;
  for (const Actor& actor : threads) {
    if (actor.finished || ++stuck > kThreadsNamed) continue;
    const CallName& call = reader.call(actor.call);
    const uint32_t number = reader.threads()[actor.thread].number;
    lines +=
        concat("\n  rank ", actor.rank, number > 0 ? concat(" thread ", number) : "", " waits in ",
               call.function, call.site.label.empty() ? "" : " (" + call.site.label + ")");
    const auto open = std::ranges::find_if(
        actor.awaited, [&](Request request) { return !requests.is_complete(request); });
    if (open == actor.awaited.end()) {
      lines += " for another thread to start the request";
      continue;
    }
    const auto* message = std::get_if<Message>(&requests.cause(open->entry));
    lines += " " + reason(requests.cause(open->entry), static_cast<Side>(open->side));
    send_waits |= open->side == kSender && message != nullptr && message->bytes > 0 &&
                  message->envelope.collective == 0;
  }
  if (stuck == 0) return;
  if (stuck > kThreadsNamed) lines += concat("\n  and ", stuck - kThreadsNamed, " more");
  throw Deadlock(concat(
      "deadlock: ", stuck, " of ", threads.size(),
      threads.size() == reader.ranks() ? " ranks" : " threads", " cannot proceed", lines,
      send_waits ? "\nA send larger than mpi.eager_limit waits for its receive. A program that "
                   "relies on MPI to buffer such sends can hang on the real machine too."
                 : "\nThe trace may lack messages that the real run sent."));
}

Unmatched Unmatched::of(const Matching& matching) {
  Unmatched all;
  matching.each_unmatched([&](const Message& message) {
    if (message.envelope.collective != 0) all += {1, {message.envelope.from, message.envelope.to}};
  });
  return all;
}

void Unmatched::operator+=(const Unmatched& other) {
  count += other.count;
  example = std::min(example, other.example);
}

void Unmatched::warn(std::vector<Notice>& warnings) const {
  if (count == 0) return;
  warnings.push_back(
      {"unmatched-steps",
       concat(count, count == 1 ? " message" : " messages",
              " of collectives or RMA epochs found no partner (such as one from rank ", example[0],
              " to rank ", example[1], "). The replay does not wait for such messages.")});
}

}  // namespace foretrace
