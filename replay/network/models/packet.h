// The packet network model: messages are cut into packets, which cross the network link by link
// under credit-based flow control. See Dally and Towles, Principles and Practices of
// Interconnection Networks.
//
// Switches buffer packets at their inputs, in virtual channels of finite size. A packet leaves when
// its output port is free and has credit for a channel of the packet's class at the next switch.
// The credit returns one link latency after the packet has been read out of that channel. An output
// port serves its inputs round-robin. With virtual output queues, any buffered packet can leave.
// With FIFO queues, only the oldest packet of a channel can leave, and each input sends one packet
// at a time.
//
// With cut-through switching, a packet can start to leave a switch once its head has arrived, but
// cannot finish leaving before its tail has arrived. A node accepts every packet that reaches it,
// and answers each with an acknowledgement. Acknowledgements have their own virtual channels, and
// no message waits for one.
//
// The network cannot deadlock, because the routing's channel classes have no cyclic dependency.
//
// The exact method runs all events in the order of time, and simultaneous ones in the order in
// which they were scheduled. In a large job, the switches run in windows of the shortest link
// latency instead (windows.h), and can be split into shards (packet_shards.cpp). Three things then
// differ: ties between packets are broken by their links; with virtual output queues a credit does
// not wait for earlier ones of its input; and see InWindows::start_in_turn(). An adaptive routing
// reads distant queues at once, so it has no windows.
//
// Left out: lost packets (see stochastic.h), output buffers, congestion control, and classes of
// service.
#pragma once

#include "replay/network/models/departures.h"
#include "replay/network/models/pieces.h"
#include "replay/network/models/ports.h"
#include "replay/network/models/windows.h"
#include "replay/network/network.h"
#include "replay/support/event_queue.h"
#include "replay/support/interrupt.h"

namespace foretrace {

class PacketNetwork final : public Network, private InWindows, private Backlog {
 public:
  PacketNetwork(Fabric& fabric, Usage* usage);

  std::optional<Delivery> start(const Transfer& transfer) override;
  InWindows* in_windows() override { return window_ > Time{} ? this : nullptr; }
  [[nodiscard]] Time now() const override { return now_; }
  Instant next_event() override;
  void run(Instant end, std::vector<Delivery>& deliveries) override;

 private:
  struct Progress {
    Bytes sent_bytes = 0;
    uint64_t sent_packets = 0;
    uint64_t arrived_packets = 0;
    Time left{};
    Time not_before{};  // the earliest arrival that the receiver's NIC allows
    double hop_bytes = 0;
    // The routes of the data and of the acknowledgements, if all packets of the transfer share
    // them.
    std::array<uint32_t, 2> routes{kNone, kNone};
  };

  struct alignas(64) Route {
    struct Step {
      uint32_t port;
      uint32_t set;  // the set of virtual channels, from channel_set()
    };

    // What another shard needs to find the route again.
    struct Name {
      Rank from = 0;
      Rank to = 0;
      uint64_t number = 0;
      uint64_t order = 0;  // of the transfer
      bool is_acknowledgement = false;
      uint32_t first_step = 0;  // where the route enters this shard

      bool operator==(const Name&) const = default;
    };

    Name name;
    uint32_t users = 0;
    uint32_t transfer = kNone;  // only valid in the shards where the data starts and ends
    // They are empty until a packet reaches the first switch, and end where they leave the shard.
    SmallVector<Step, 17> steps;
  };

  struct alignas(64) Packet {
    Cargo cargo;
    uint32_t route;
    uint32_t next_step;
    uint32_t set;  // of that step
    // The packet's location: the port that sent it last, and its virtual channel on that port's
    // link.
    uint32_t came_by;
    uint32_t channel;
    Time head;        // when the first byte arrives
    Time tail;        // when the last byte arrives
    uint32_t behind;  // the next packet in the same virtual channel
    // The next packet in this packet's lane, and that next packet's turn. Until this packet joins a
    // lane, turn.serial holds its own serial number, and `next` and turn.round its Stamp.
    uint32_t next;
    Turn turn;

    [[nodiscard]] Stamp stamp() const { return {Time{turn.round}, next}; }
    void set_stamp(Stamp given) {
      turn.round = given.time.count();
      next = given.number;
    }
  };

  // The order of events at the same time: nodes send, packets reach switches, packets become ready
  // to leave, and switch ports choose a packet.
  enum class Phase : uint8_t { kNodeWakes, kArrives, kReady, kSwitchWakes, kCount };
  // If `port` is kNone, `packet` arrives at a switch. If `packet` is kNone, `port` wakes up.
  // Otherwise `packet` becomes ready to leave by `port`.
  struct Event {
    uint32_t port;
    uint32_t packet;
  };
  using Events = EventQueue<Event>;

  static uint64_t key_of(Time time, Phase phase) {
    return time.count() * static_cast<uint64_t>(Phase::kCount) + static_cast<uint64_t>(phase);
  }
  void run_until(Time time);
  void run_window();
  [[nodiscard]] bool needs_stamps() const { return window_ > Time{} && !format_.output_queues; }
  Stamp new_stamp() { return {now_, ++stamps_}; }
  bool was_scheduled_before(Event one, Event other);
  void schedule(Time time, Phase phase, Event event);
  void fetch_node(const Port& port, bool is_loaded);
  void fetch_queues(const Port& port);
  void fetch(std::span<const Events::Event> events);

  [[nodiscard]] double picoseconds(std::span<const Hop> hops) override;
  // Returns the index of a set of virtual channels. Each channel class has one set for data and, if
  // the machine has acknowledgements, a second set for them.
  [[nodiscard]] uint32_t channel_set(uint32_t channel_class, bool is_acknowledgement) const;
  uint32_t channel_for(Port& port, uint32_t set, Cargo cargo);
  void wake(uint32_t port_id, Time time);

  void start_in_turn(const Transfer& transfer, Time asked) override;
  void give_turns();
  void depart(uint32_t id);
  void serve(uint32_t port_id);
  // These three functions return the time at which to serve the port again, if no other event wakes
  // it sooner.
  Time serve_node(uint32_t port_id);
  Time serve_switch(uint32_t port_id);
  Time stall(Port& port);

  void become_ready(uint32_t port_id, uint32_t id, bool is_alone);
  void line_up(Port& port, uint32_t id);
  uint32_t take_first(Port& port, Port::Lane* lane);
  void defer_blocked_inputs(uint32_t port_id);

  uint32_t cut_packet(Port& port, Cargo cargo);
  uint32_t take_route(uint32_t transfer_id, uint64_t number, bool is_acknowledgement);
  uint32_t new_packet(uint32_t route, Cargo cargo);
  void choose_route(Route& route);
  void release_route(uint32_t route);
  void forward(uint32_t port_id, uint32_t id, uint32_t channel);
  void give_credit(uint32_t port_id, Port::Credit credit);
  void send(uint32_t port_id, uint32_t id, uint32_t channel);
  void enter_switch(uint32_t id);
  void wait_for_port(uint32_t id);
  void enter_node(uint32_t id);
  void forget(uint32_t transfer);

  // packet_shards.cpp has these.
  enum class Letter : uint8_t { kPacket, kCredit, kTurn, kLeft };
  // Identifies a transfer in all shards.
  struct Ticket {
    Rank from;
    Rank to;
    uint64_t order;

    [[nodiscard]] uint32_t hash() const { return mix(uint64_t{from} << 32 | to, order); }
    auto operator<=>(const Ticket&) const = default;
  };
  struct NicTurn {
    Time asked;
    Ticket ticket;
    Time start;
    uint32_t transfer;
  };
  static Ticket ticket_of(const Transfer& transfer) {
    return {transfer.from, transfer.to, transfer.order};
  }
  static uint32_t hash_of(const Route::Name& name);
  [[nodiscard]] Time window() const override { return window_; }
  void expect(const Transfer& transfer) override;
  void open(Mail& mail) override;
  IdTable::Entry& expected(const Ticket& ticket);
  void write(uint32_t to, Time effect, Letter kind, const auto&... values) {
    fabric_.shard->write(to, effect, Addressee::kNetwork, kind, values...);
  }
  void send_abroad(uint32_t to, uint32_t id);
  void take_in(Mail& mail);

  Fabric& fabric_;
  const Links& links_;
  const PacketFormat format_;
  Usage* usage_;
  const bool adapts_;
  const bool shares_routes_;
  const uint32_t channels_per_class_;
  const Time window_;  // 0 for the exact method
  Departures<Progress> transfers_;
  Pool<Packet> packets_;
  Pool<Route> routes_;
  Ports ports_;
  Events events_;  // with windows, only those of the nodes' ports
  Windows<Event> windows_;
  IdTable expected_;  // the transfers from other shards, by ticket
  IdTable visiting_;  // the routes from other shards, by name
  std::vector<NicTurn> turns_;
  ZeroedArray<int64_t> nic_free_;  // by link, in picoseconds
  uint64_t serial_ = 0;
  uint32_t stamps_ = 0;  // of this window
  std::vector<Delivery> delivered_;
  SmallVector<uint32_t, 1> fetched_;  // scratch space
  Time now_{};
  InterruptPoll poll_;
};

}  // namespace foretrace
