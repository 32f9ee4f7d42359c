#include "replay/ops/grown.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "replay/support/interrupt.h"

namespace foretrace {
namespace {

// A message never shrinks to nothing, because collectives do not send their empty blocks.
Bytes grown_bytes(Bytes bytes, double factor) {
  const double size = static_cast<double>(bytes) * factor;
  if (!(size <= static_cast<double>(kLargestMessage))) {
    fail("a message would grow beyond the limit of 2^48 bytes");
  }
  return std::max<Bytes>(std::llround(size), bytes > 0 ? 1 : 0);
}

// `peers` receives the sizes for each peer, to which the operation then refers.
void resize(Op& op, double factor, std::vector<PeerBytes>& peers) {
  const auto grow = [&](auto&... sizes) { ((sizes = grown_bytes(sizes, factor)), ...); };
  if (auto* send = op.as<SendOp>()) {
    grow(send->bytes);
  } else if (auto* access = op.as<AccessOp>()) {
    grow(access->bytes, access->fetched);
  } else if (auto* file = op.as<FileOp>()) {
    grow(file->bytes, file->fetched);
    file->duration = scaled(file->duration, factor);
  } else if (auto* collective = op.as<CollectiveOp>()) {
    grow(collective->bytes);
    peers.assign(collective->peers.begin(), collective->peers.end());
    for (PeerBytes& run : peers) grow(run.bytes);
    collective->peers = peers;
  }
}

}  // namespace

void Segments::add(std::vector<OpRule> rules, const std::vector<size_t>& starts) {
  const auto thread = static_cast<uint32_t>(threads_.size());
  OfThread& own = threads_.emplace_back();
  own.rules = std::move(rules);
  std::map<std::tuple<OpKind, uint32_t, uint32_t>, uint32_t> channels;
  const auto channel = [&](OpKind kind, uint32_t whose, uint32_t tag) {
    return channels.try_emplace({kind, whose, tag}, channels.size()).first->second;
  };
  size_t nth = 0;
  const auto mark = [&] {
    own.first_op.push_back(nth);
    own.first_byte.push_back(own.packed.size());
  };
  InterruptPoll poll;
  for (Op op; reader_->next(thread, op); ++nth, poll()) {
    while (own.first_op.size() < starts.size() && starts[own.first_op.size()] == nth) mark();
    OpRule& rule = own.rules.at(nth);
    if (const auto* message = op.as<MessageOp>()) {
      rule.channel = channel(op.kind(), message->peer, rule.tag);
    } else if (const auto* collective = op.as<CollectiveOp>()) {
      rule.channel = channel(op.kind(), collective->communicator, 0);
    }
    if (op.completion == Completion::kInThread) own.slots = std::max(own.slots, op.slot + 1);
    op.compute = {};
    pack(op, own.packed);
  }
  while (own.first_op.size() <= starts.size()) mark();
  own.channels = static_cast<uint32_t>(channels.size());
}

class Grown::Reader final : public OpReader {
 public:
  explicit Reader(const Grown& all)
      : all_(all), index_(all.segments_.file().index()), cursors_(all.threads_.size()) {}

  [[nodiscard]] Rank ranks() const override { return cursors_.size(); }
  [[nodiscard]] std::span<const Thread> threads() const override { return all_.threads_; }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const override {
    return *all_.members_.at(communicator);
  }
  [[nodiscard]] uint32_t first_side(uint32_t /*communicator*/) const override { return 0; }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return all_.calls().at(call); }

  bool next(uint32_t rank, Op& op) override {
    Cursor& cursor = cursors_[rank];
    const Segments::OfThread& twin = all_.segments_.threads()[all_.layout_.twins[rank]];
    if (cursor.copy < cursor.copies) {
      op = cursor.original;
      op.starts_call = false;
    } else {
      if (!read(cursor, twin, op)) return false;
      adapt(rank, cursor, twin.rules[cursor.op++], op);
      if (cursor.copies <= 1) {
        cursor.copies = 0;
        return true;
      }
      cursor.original = op;
    }
    if (auto* message = op.as<MessageOp>()) message->peer = cursor.peers[cursor.copy];
    op.slot += cursor.copy * twin.slots;
    if (++cursor.copy < cursor.copies) op.blocks = false;
    return true;
  }

  [[nodiscard]] Position position(uint32_t rank) const override {
    const double step = 1.0 / static_cast<double>(std::max<size_t>(all_.schedule_.size(), 1));
    return {step * static_cast<double>(cursors_[rank].scheduled), step};
  }

 private:
  struct Cursor {
    size_t scheduled = 0;  // the segments that have been started
    Unpacker packed{{}};
    size_t op = 0;
    std::vector<uint32_t> sequences;  // by channel
    std::vector<uint32_t> requests;   // by slot: how many copies wait there
    // An operation that reaches all copies of its peer becomes one operation for each of them.
    Op original;
    std::vector<Rank> peers;
    uint32_t copy = 0, copies = 0;
  };

  bool read(Cursor& cursor, const Segments::OfThread& twin, Op& op) {
    if (cursor.scheduled == 0) {
      cursor.sequences.resize(twin.channels);
      cursor.requests.resize(twin.slots);
    }
    while (!unpack(cursor.packed, op, recorded_peers_)) {
      if (cursor.scheduled == all_.schedule_.size()) return false;
      const uint32_t segment = all_.schedule_[cursor.scheduled++];
      const size_t first = twin.first_byte.at(segment);
      cursor.packed =
          Unpacker(twin.packed.bytes().subspan(first, twin.first_byte.at(segment + 1) - first));
      cursor.op = twin.first_op[segment];
    }
    return true;
  }

  void adapt(Rank rank, Cursor& cursor, const OpRule& rule, Op& op) {
    cursor.copy = 0;
    cursor.copies = 1;
    op.nondeterminism = Nondeterminism::kNone;
    resize(op, all_.factors_[rule.size], resized_peers_);
    if (auto* message = op.as<MessageOp>()) {
      find_peers(rank, *message, rule.reach, cursor.peers);
      cursor.copies = static_cast<uint32_t>(cursor.peers.size());
      if (cursor.copies > 0) message->peer = cursor.peers[0];
      message->communicator = 0;
      message->tag = rule.tag;
      message->sequence = cursor.sequences[rule.channel];
      if (!op.is_probe()) ++cursor.sequences[rule.channel];
      if (auto* receive = op.as<ReceiveOp>()) receive->wildcard = Wildcard::kNone;
    } else if (auto* collective = op.as<CollectiveOp>()) {
      collective->sequence = cursor.sequences[rule.channel]++;
      adapt(rank, rule, *collective);
    } else if (auto* access = op.as<AccessOp>()) {
      const Rank target = peer_of(rank, access->target);
      access->target = target != kNoRank ? target : rank;
    } else if (auto* lock = op.as<LockOp>()) {
      lock->window = communicator_of(rank, lock->window);
      const bool locks_all = lock->step >= LockStep::kAll && !members(lock->window).empty();
      lock->target = locks_all ? members(lock->window)[0] : peer_of(rank, lock->target);
      if (lock->target == kNoRank) cursor.copies = 0;
    } else if (auto* buffer = op.as<BufferOp>()) {
      if (buffer->communicator != kWholeProcess) buffer->communicator = 0;
    }
    if (op.completion == Completion::kInThread) {
      uint32_t& requests = cursor.requests[op.slot];
      if (op.is<WaitOp>()) cursor.copies = requests;
      requests = cursor.copies;
    }
    if (cursor.copies == 0) op.make_idle();
  }

  [[nodiscard]] Rank peer_of(Rank rank, Rank recorded) const {
    return all_.layout_.peers[size_t{rank} * all_.copies_.size() + recorded];
  }
  [[nodiscard]] Seat seat_of(Rank rank, uint32_t recorded_communicator) const {
    return all_.seats_[index_.communicators[recorded_communicator].group][rank];
  }
  [[nodiscard]] uint32_t communicator_of(Rank rank, uint32_t recorded) const {
    return all_.first_communicator_[recorded] + seat_of(rank, recorded).instance;
  }

  // Each rank starts with the copy that follows it, so that not all send to the same rank first.
  void find_peers(Rank rank, const MessageOp& message, Reach reach,
                  std::vector<Rank>& found) const {
    found.clear();
    if (reach == Reach::kOne) {
      if (const Rank peer = peer_of(rank, message.peer); peer != kNoRank) found.push_back(peer);
      return;
    }
    const uint32_t own = seat_of(rank, message.communicator).instance;
    for (const Rank copy : all_.copies_[message.peer]) {
      if (seat_of(copy, message.communicator).instance == own) found.push_back(copy);
    }
    std::ranges::rotate(found, std::ranges::upper_bound(found, rank));
  }

  void adapt(Rank rank, const OpRule& rule, CollectiveOp& op) {
    const uint32_t recorded = op.communicator;
    const std::vector<Rank>& before = index_.groups[index_.communicators[recorded].group];
    op.communicator = communicator_of(rank, recorded);
    if (before.empty()) return;
    const Seat seat = seat_of(rank, recorded);
    const std::span<const Rank> after = members(op.communicator);
    op.position = seat.position;
    if (has_root(op.collective) && op.root < before.size()) {
      const auto [entry, is_new] = roots_.try_emplace({op.communicator, op.root});
      if (is_new) {
        const auto twin_of = [&](Rank member) { return all_.layout_.twins[member]; };
        entry->second =
            (std::ranges::find(after, before[op.root], twin_of) - after.begin()) % after.size();
      }
      op.root = entry->second;
    }
    if (rule.reach == Reach::kEven) {
      op.has_peers = false;
      op.peers = {};
      op.bytes = grown_bytes(rule.even_bytes, all_.factors_[rule.size]);
    }
    if (!op.has_peers) return;
    new_peers_.clear();
    for (const PeerBytes& run : op.peers) {
      for (const Rank peer : std::span(before).subspan(run.first, run.count)) {
        const Rank one = peer_of(rank, peer);
        const std::span<const Rank> stand_ins = rule.reach == Reach::kAll
                                                    ? all_.copies_[peer]
                                                    : std::span(&one, one != kNoRank ? 1 : 0);
        for (const Rank other : stand_ins) {
          if (const Seat its = seat_of(other, recorded); its.instance == seat.instance)
            new_peers_.push_back({run.incoming, its.position, 1, run.bytes});
        }
      }
    }
    tidy(new_peers_);
    op.peers = new_peers_;
  }

  const Grown& all_;
  const OpFileIndex& index_;
  std::vector<Cursor> cursors_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> roots_;
  std::vector<PeerBytes> recorded_peers_, resized_peers_, new_peers_;
};

Grown::Grown(const Segments& segments, RankLayout layout, std::vector<uint32_t> schedule,
             std::vector<double> factors)
    : segments_(segments),
      layout_(std::move(layout)),
      schedule_(std::move(schedule)),
      factors_(std::move(factors)),
      copies_(segments.threads().size()),
      members_{&everyone_},
      everyone_(layout_.twins.size()) {
  std::iota(everyone_.begin(), everyone_.end(), 0);
  for (const Rank rank : everyone_) {
    threads_.push_back({rank});
    copies_.at(layout_.twins[rank]).push_back(rank);
  }
  for (const auto& instances : layout_.groups) {
    std::vector<Seat>& seats = seats_.emplace_back(instances.empty() ? 0 : everyone_.size());
    for (uint32_t instance = 0; instance < instances.size(); ++instance) {
      for (uint32_t position = 0; const Rank rank : instances[instance])
        seats.at(rank) = {instance, position++};
    }
  }
  for (const Communicator& communicator : segments.file().index().communicators) {
    first_communicator_.push_back(static_cast<uint32_t>(members_.size()));
    for (const auto& instance : layout_.groups.at(communicator.group))
      members_.push_back(&instance);
  }
}

std::unique_ptr<OpReader> Grown::read() const { return std::make_unique<Reader>(*this); }

class Resized::Reader final : public OpTransform {
 public:
  Reader(const Resized& all, std::unique_ptr<OpReader> recorded)
      : OpTransform(*recorded), all_(all), owned_(std::move(recorded)), read_(threads().size()) {}

  bool next(uint32_t thread, Op& op) override {
    if (!inner_.next(thread, op)) return false;
    resize(op, all_.factors_[all_.segments_.threads()[thread].rules[read_[thread]++].size], peers_);
    return true;
  }

 private:
  const Resized& all_;
  std::unique_ptr<OpReader> owned_;
  std::vector<size_t> read_;
  std::vector<PeerBytes> peers_;
};

std::unique_ptr<OpReader> Resized::read() const {
  return std::make_unique<Reader>(*this, segments_.file().read());
}

}  // namespace foretrace
