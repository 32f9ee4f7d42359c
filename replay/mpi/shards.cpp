#include "replay/mpi/shards.h"

#include "replay/mpi/interpreter.h"
#include "replay/ops/some_threads.h"

namespace foretrace {
namespace {

// A single switch, as in the ideal network of the range, would otherwise be one shard.
bool cuts_nodes(const Fabric& fabric) {
  return !fabric.has_windows && fabric.links().topology().size().switches == 1;
}

const char* why_no_windows(const Fabric& fabric) {
  if (fabric.links().packets().protocol != nullptr) return "the links have a protocol";
  if (fabric.routing().adapts()) return "the routing is adaptive";
  if (fabric.links().shortest_latency() == Time{}) return "a link has no latency";
  return fabric.has_windows ? "the nodes have an io_bandwidth" : "its network has no windows";
}

// Gives the fabric a shard for as long as this object lasts.
struct OwnShard : Shard {
  OwnShard(Post& post, Fabric& served)
      : Shard(post, served.links().topology(), served.node_of_rank(), cuts_nodes(served)),
        fabric(served) {
    fabric.shard = this;
  }
  OwnShard(const OwnShard&) = delete;
  OwnShard& operator=(const OwnShard&) = delete;
  ~OwnShard() { fabric.shard = nullptr; }

  Fabric& fabric;
};

// Chooses where each window ends. All shards get the same answers.
class Horizons {
 public:
  Horizons(const MpiCosts& costs, const Fabric& fabric, Network& network, bool may_give_up)
      : may_give_up_(may_give_up) {
    if (const InWindows* windows = network.in_windows()) {
      length_ = windows->window();
      return;
    }
    if (network.has_contention()) fail(why_no_windows(fabric));
    const auto connects = [](const Transport& way) { return way.connection > Time{}; };
    are_binding_ = costs.depends_on_calls() || std::ranges::any_of(costs.transports, connects);
    if (!are_binding_) return;
    const Links& links = fabric.links();
    length_ = 2 * links.cost(links.from_node(0, 0)).latency;
    if (!cuts_nodes(fabric)) length_ += links.shortest_latency();
    // A correction can make a collective's messages 16 times as fast.
    if (!costs.corrections.empty()) length_ /= 16;
    if (length_ == Time{}) fail("the machine's links have no latency");
  }

  // Whether a letter must arrive before its effect. Otherwise nothing depends on the order of time,
  // and windows only keep a sender from running far ahead.
  [[nodiscard]] bool are_binding() const { return are_binding_; }
  [[nodiscard]] Time length() const { return length_; }

  // `next` is the first thing that any shard has to do, and `work` is what all have done so far.
  Time after(Time next, uint64_t work) {
    constexpr uint64_t kWorkWanted = 1 << 13;
    constexpr uint64_t kWindowsTried = 1 << 12;
    // With fewer events in a window, threads lose more by meeting than they gain.
    constexpr uint64_t kLeastWork = 128;
    ++windows_;
    if (may_give_up_ && windows_ == kWindowsTried && work < kLeastWork * windows_)
      fail("too little happens at once");
    if (are_binding_) return (next / length_ + 1) * length_;
    const uint64_t last = work - std::exchange(work_, work);
    length_ = last < kWorkWanted ? std::min(2 * length_, kLongestTime) : length_ / 2 + Time{1};
    return next + length_;
  }

 private:
  bool may_give_up_;
  bool are_binding_ = true;
  Time length_{1000};
  uint64_t windows_ = 0;
  uint64_t work_ = 0;
};

struct Status {
  Time next = kNever;
  uint64_t work = 0;
};

// Exchanges the window's letters and reads them. Returns the status of all shards together.
Status exchange(Post& post, Status own, Protocol& protocol, Network& network) {
  for (Mail& mail : post.out) mail.put(Addressee::kEnd, own);
  post.exchange();
  Status all;
  for (Mail& mail : post.in) {
    for (auto to = mail.take<Addressee>(); to != Addressee::kEnd; to = mail.take<Addressee>())
      to == Addressee::kProtocol ? protocol.open(mail) : network.in_windows()->open(mail);
    const auto [next, work] = mail.take<Status>();
    all = {std::min(all.next, next), all.work + work};
  }
  return all;
}

}  // namespace

Outcome replay_shard(OpReader& reader, const MpiCosts& costs, Fabric& fabric,
                     const MakeNetwork& make_network, const ReplayOptions& options) {
  // A message costs about as much as this many events of packets.
  constexpr uint64_t kWorkOfMessage = 4;
  if (options.is_observed()) fail("its messages are to be kept");
  if (options.usage != nullptr) fail("the traffic on its links is to be counted, as energy needs");
  if (fabric.links().node_limit().bandwidth.is_limited())
    fail("the machine limits the shared memory of a whole node");
  Post& post = *options.post;
  OwnShard shard(post, fabric);
  const std::unique_ptr<Network> network = make_network();
  Horizons horizons(costs, fabric, *network, options.may_give_up);
  shard.window = horizons.length();
  SomeThreads own(reader, [&](Rank rank) { return shard.has(rank); });
  GivenUp given_up;
  Interpreter interpreter(own, costs, fabric, *network, given_up, nullptr, options);
  const AtEachCheck watching = interpreter.watched_by(options.watch);
  InterruptPoll poll;
  for (Status all{.next = {}}; all.next != kNever; poll(kWorkOfMessage)) {
    const Time horizon = horizons.after(all.next, all.work);
    const Time next = interpreter.run_until(horizon);
    const Time effect = std::exchange(shard.first_effect, kNever);
    if (effect < horizon && horizons.are_binding())
      fail("a message is faster than the links' latency");
    all = exchange(post,
                   {std::min({next, effect, network->next_event().time}),
                    shard.work + kWorkOfMessage * interpreter.protocol().hops.transfers()},
                   interpreter.protocol(), *network);
  }
  if (!interpreter.has_finished()) fail("some of its ranks cannot proceed");
  const Tally part = interpreter.take_tally();
  for (Mail& mail : post.out) part.send(own.numbers(), mail);
  post.exchange();
  Tally whole;
  whole.threads.resize(reader.threads().size());
  for (Mail& mail : post.in) whole.add(mail);
  Outcome outcome;
  outcome.shards = post.in.size();
  whole.write(reader, outcome);
  return outcome;
}

}  // namespace foretrace
