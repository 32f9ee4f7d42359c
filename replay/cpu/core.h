// Simulates an out-of-order core on the records of a memory trace. Each step of a block is a µop.
//
// µops are dispatched in order, up to the dispatch width per cycle, while the reorder buffer and
// the reservation station have room. A µop starts when its operands and its ports are ready, and it
// is among the `lookahead` oldest waiting µops of its register class. µops retire in order. A load
// also waits for earlier stores to its bytes. A branch misprediction stops dispatch until the
// branch resolves, and then for the misprediction penalty.
//
// A step of machine code has the µops, latency and ports of its form (Processor::forms). Other
// steps have those of their kind.
//
// During a misprediction, a real core runs down the wrong path. If both paths stay in the loop,
// this fetches the lines of later loads whose addresses do not depend on the path. So each value
// also has the time at which speculation computed it, and a load's miss starts at that time.
//
// Where the processor would run a block with vectors n times as wide, each record stands for 1/n of
// an iteration. All of the core's times are then divided by n, and those of the memory are not.
//
// overlap.h lists what the model leaves out.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "replay/cpu/core_queues.h"
#include "replay/cpu/memory_timing.h"
#include "replay/cpu/store_buffer.h"
#include "replay/cpu/uop_cache.h"
#include "replay/memory/program.h"

namespace foretrace {

// The reorder buffer gets this many entries if the machine gives no size for it.
inline constexpr uint32_t kLargestQueue = 4096;

class Core {
  using Kind = hooks::Kind;

 public:
  Core(const Processor& processor, const Program& program, MemoryTiming memory,
       std::span<const double> mispredicted)
      : processor_(processor),
        program_(program),
        memory_(std::move(memory)),
        mispredicted_(mispredicted),
        mispredictions_(mispredicted.size()),
        ready_(program.slots()),
        summed_(program.slots()),
        speculated_(program.slots()),
        reorder_buffer_(processor.reorder_buffer == 0 ? kLargestQueue : processor.reorder_buffer),
        load_queue_(processor.load_queue == 0 ? kLargestQueue : processor.load_queue),
        scheduler_(processor.scheduler),
        lookaheads_{Stations(processor.lookahead), Stations(processor.lookahead)},
        uop_cache_(processor.entry_size) {}

  // Makes the marked steps pass on their results in a quarter of the time.
  void shorten(std::vector<bool> steps) {
    is_shortened_ = std::move(steps);
    shortens_ = !is_shortened_.empty();
  }

  // Executes one record, and returns the seconds by which it advances the retirement time.
  double run(const uint64_t* record) {
    const double before = retired_;
    const uint64_t head = *record++;
    const Program::Block& block = program_.blocks()[head >> 1];
    fetch(block, head);
    uint32_t site = block.first_site;
    const uint16_t* form = program_.forms(block);
    const std::span<const hooks::Step> steps = program_.steps(block);
    for (const hooks::Step& step : steps) {
      const double operands = operands_of(step);
      double done = operands;
      switch (step.kind) {
        case Kind::kMove:
          if (step.detail >= hooks::Move::kTakesSlot) done = move(step.detail, done);
          break;
        case Kind::kLoad:
        case Kind::kFloatLoad:
        case Kind::kStore:
          done = access(step, site++, record);
          break;
        case Kind::kMath:
          done = call_library(processor_.functions[step.detail], done);
          break;
        case Kind::kCall:
          call(block);
          break;
        case Kind::kJump:
        case Kind::kBranch:
        case Kind::kSwitch:
          done = branch(step, head >> 1, done);
          break;
        default:
          done = is_rebuilt_ ? operate_rebuilt(step, steps, done) : operate(step, *form, done);
          if (shortens_ && is_shortened_[block.first_step + (&step - steps.data())]) [[unlikely]]
            done = operands + (done - operands) / 4;
      }
      ++form;
      if (step.result == hooks::kNoSlot) continue;
      speculated_[step.result] = speculate(step, operands, done);
      summed_[step.result] =
          step.kind == Kind::kMove ? std::min(done, latest(summed_, step)) : done;
      ready_[step.result] =
          done + (step.kind == Kind::kFloatAdd ? pace_ * processor_.float_add_delay_s : 0);
    }
    return retired_ - before;
  }

 private:
  static size_t unit_of(Kind kind) {
    if (kind == Kind::kSqrt) return static_cast<size_t>(Kind::kDivision);
    return static_cast<size_t>(kind == Kind::kFma ? Kind::kFloatMultiply : kind);
  }

  static bool is_float(Kind kind) { return kind >= Kind::kFloatAdd && kind <= Kind::kConvert; }

  [[nodiscard]] double pace_of(const Program::Block& block) const {
    using Widening = MachineCode::Widening;
    constexpr double kStringBytes = 32;
    if (block.layout.widening == Widening::kString && block.accesses > 0)
      return std::clamp(program_.sites()[block.first_site].bytes / kStringBytes, 1 / kStringBytes,
                        1.0);
    const bool widens = block.is_machine_code
                            ? block.layout.widening == Widening::kVectors && processor_.is_x86
                            : is_rebuilt_ && block.is_vectorised_loop;
    return widens && block.vector_bytes > 0 && block.vector_bytes < processor_.vector_bytes
               ? 1.0 * block.vector_bytes / processor_.vector_bytes
               : 1;
  }

  // The front end takes a turn for each jump. A turn covers one or two lines of machine code, and a
  // cycle's worth of the µop cache.
  void fetch(const Program::Block& block, uint64_t head) {
    is_rebuilt_ = processor_.rebuilds && !block.is_machine_code;
    const uint64_t last = std::exchange(last_head_, head);
    const bool jumps = block.is_machine_code ? last % 2 == 1 : (last >> 1) + 1 != head >> 1;
    if (jumps) jump(block.is_machine_code);
    has_entries_ = block.is_machine_code && processor_.entry_size > 0;
    if (has_entries_) uop_cache_.read(block.layout);
    pace_ = pace_of(block);
    widening_ = pace_ == 1 ? 1 : 1 / pace_;
    for (further_lines_ += block.layout.fetches; further_lines_ >= processor_.fetched_lines;
         further_lines_ -= processor_.fetched_lines) {
      further_turns_ += 1;
    }
  }

  // Some cores follow a second jump in the same turn, after a few µops from one line.
  [[nodiscard]] bool has_room_in_turn() const {
    return processor_.fetched_jumps > 1 && !has_jumped_ && further_lines_ == 0 &&
           further_turns_ == 0 && fetched_s_ * processor_.fetches_per_s < 0.5 + 1e-6;
  }

  void jump(bool is_machine_code) {
    if (has_entries_) uop_cache_.end_line();
    has_jumped_ = has_room_in_turn();
    if (has_jumped_) {
      further_lines_ = processor_.fetched_lines - 1;
      return;
    }
    const double turn = pace_ * processor_.cost(Kind::kBranch).interval_s;
    const double filled = std::ceil(std::exchange(fetched_s_, 0) * processor_.fetches_per_s - 1e-6);
    const double cycles = has_entries_ ? uop_cache_.take_cycles() : filled;
    const double fetching = std::max((1 + std::exchange(further_turns_, 0)) * turn,
                                     pace_ * cycles * processor_.cycle_s);
    // The pass's code has no addresses, so each jump is taken to lose a quarter of a turn to them.
    jumped_ = std::max(dispatched_ + (is_machine_code ? 0 : turn / 4), jumped_ + fetching);
    run_ahead_ = jumped_ - (dispatched_ - run_ahead_);
    dispatched_ = jumped_;
    further_lines_ = 0;
  }

  [[gnu::always_inline]] void dispatch(double seconds) {
    const double room = std::max(reorder_buffer_.room(), scheduler_.room());
    dispatched_ = std::max(dispatched_ + pace_ * seconds, room);
    run_ahead_ = std::max(run_ahead_ + pace_ * seconds, room);
    fetched_s_ += seconds;
  }

  // Reserves a unit for `uses` intervals, and returns when the last of them starts. The unit is
  // reserved from dispatch on, so that a µop that waits for operands does not block later µops.
  [[gnu::always_inline]] double book(double& free, double interval_s, double uses) const {
    free = std::max(free, dispatched_) + uses * interval_s;
    return free - pace_ * interval_s;
  }

  // Returns the time at which a µop starts to execute on the unit of its kind.
  [[gnu::always_inline]] double start(Kind kind, double operands, double uses) {
    const auto on = [&](Kind unit) __attribute__((always_inline)) {
      return book(unit_free_[unit_of(unit)], processor_.cost(unit).interval_s, uses);
    };
    double started = std::max({operands, dispatched_, on(kind)});
    if (kind == Kind::kFloatLoad) started = std::max(started, on(Kind::kLoad));
    if (kind >= Kind::kLoad)
      started = std::max(started, book(accesses_free_, processor_.access_interval_s, uses));
    return started;
  }

  [[gnu::always_inline]] double finish(double started, double done) {
    if (started > dispatched_ + processor_.levels[0].latency_s) scheduler_.push(started);
    reorder_buffer_.push(retired_ = std::max(retired_, done));
    return done;
  }

  // Returns the µops for an operand, for each record. A vector wider than `widest` takes several.
  [[gnu::always_inline]] [[nodiscard]] double parts(uint64_t bytes, uint64_t widest) const {
    const double built = static_cast<double>(bytes) * widening_;
    if (widest == 0 || built <= static_cast<double>(widest)) return pace_;
    return pace_ * std::ceil(built / static_cast<double>(widest));
  }

  static double latest(const std::vector<double>& times, const hooks::Step& step) {
    return std::max({times[step.operands[0]], times[step.operands[1]], times[step.operands[2]]});
  }
  [[gnu::always_inline]] [[nodiscard]] double operands_of(const hooks::Step& step) const {
    const auto [first, second, last] = step.operands;
    if (step.kind != Kind::kFma)
      return latest(step.kind == Kind::kFloatAdd ? summed_ : ready_, step);
    return std::max(
        {ready_[first], ready_[second], ready_[last] - pace_ * processor_.late_addend_s});
  }
  // Returns the time at which speculative execution has the step's result. A step takes as long on
  // a mispredicted path as on the correct path.
  [[gnu::always_inline]] [[nodiscard]] double speculate(const hooks::Step& step, double operands,
                                                        double done) const {
    if (step.kind == Kind::kLoad || step.kind == Kind::kFloatLoad) return last_load_speculated_;
    const double early = latest(speculated_, step);
    if (step.kind == Kind::kMove) return step.detail != 1 ? early : std::max(done, dispatched_);
    return done - (std::max(operands, dispatched_) - std::max(early, run_ahead_));
  }

  // Returns whether a build for this processor lacks a copy or a spill. Only x86 needs most copies.
  [[nodiscard]] bool avoids(uint8_t move) const {
    using hooks::Move;
    const bool is_copy = (move & (Move::kReloads | Move::kSpills)) == 0;
    if (is_copy && !processor_.is_x86) return true;
    const bool has_more_registers =
        !processor_.is_x86 || ((move & Move::kOfVectors) != 0 && processor_.vector_bytes >= 64);
    return is_rebuilt_ && (move & Move::kAvoidable) != 0 && (is_copy || has_more_registers);
  }

  // Times an instruction that hooks::Move describes. A spill hits the first cache.
  double move(uint8_t detail, double operands) {
    using hooks::Move;
    if (avoids(detail)) return operands;
    const bool takes_slot = (detail & Move::kTakesSlot) != 0 || !processor_.is_x86;
    if (takes_slot) dispatch(processor_.issue_s);
    double started = dispatched_;
    if ((detail & Move::kReloads) != 0)
      started = start((detail & Move::kOfVectors) != 0 ? Kind::kFloatLoad : Kind::kLoad, 0, pace_);
    if ((detail & Move::kSpills) != 0) started = start(Kind::kStore, started, pace_);
    if ((detail & Move::kComputes) != 0 && (detail & Move::kOfVectors) != 0)
      started = book(floats_free_, processor_.float_interval_s, pace_);
    return takes_slot ? finish(started, std::max(operands, started)) : operands;
  }

  // Returns when a µop that is otherwise ready can start, as one of its register class.
  [[gnu::always_inline]] double in_turn(bool is_vector, double ready) {
    Stations& waiting = lookaheads_[is_vector ? 1 : 0];
    ready = std::max(ready, waiting.room());
    waiting.push(ready);
    return ready;
  }

  [[gnu::always_inline]] double execute(Kind kind, uint64_t bytes, double uses, double started,
                                        double latency_s) {
    if (is_float(kind)) {
      const bool is_full = static_cast<double>(bytes) >= pace_ * processor_.vector_bytes;
      const double interval_s =
          std::max(processor_.float_interval_s, is_full ? processor_.full_vector_interval_s : 0);
      started = std::max(started, book(floats_free_, interval_s, uses));
      if (kind <= Kind::kFma)
        started = std::max(started, book(arithmetic_free_, processor_.arithmetic_interval_s, uses));
    }
    started = in_turn(is_float(kind), started);
    return finish(started, started + pace_ * latency_s);
  }

  [[gnu::always_inline]] double operate(Kind kind, uint64_t bytes, uint8_t detail,
                                        double operands) {
    const double uses = parts(bytes, processor_.vector_bytes);
    dispatch((uses * widening_ + (is_rebuilt_ ? 0 : detail % 2)) * processor_.issue_s);
    const double turns = Processor::divides(kind) ? parts(bytes, processor_.divider_bytes) : uses;
    const double latency_s =
        detail == hooks::kMinimum ? processor_.minimum_latency_s : processor_.cost(kind).latency_s;
    // In LLVM's models of Haswell to Zen 4, single precision takes about these shares of the time.
    if ((detail & hooks::kSingle) != 0)
      return execute(kind, bytes, uses, start(kind, operands, 0.6 * turns), 0.75 * latency_s);
    return execute(kind, bytes, uses, start(kind, operands, turns), latency_s);
  }

  [[gnu::always_inline]] double operate(const hooks::Step& step, size_t number, double operands) {
    if (number >= processor_.forms.size() || processor_.forms[number].slots == 0) {
      return operate(step.kind, step.vector_bytes, step.detail, operands);
    }
    const Form& form = processor_.forms[number];
    const double uses = parts(step.vector_bytes, processor_.vector_bytes);
    dispatch(uses * widening_ * form.slots * processor_.issue_s);
    double started = std::max(operands, dispatched_);
    if (Processor::divides(step.kind) && (!form.has_divider || widening_ > 1))
      started = start(step.kind, started, parts(step.vector_bytes, processor_.divider_bytes));
    for (const Form::Use& use : form.uses) {
      started = std::max(started, book(port_free_[use.ports], use.interval_s, uses));
    }
    return execute(step.kind, step.vector_bytes, uses, started, form.latency_s);
  }

  // A build for this processor copies no registers for SSE, and fuses a multiplication with the
  // addition that follows it.
  double operate_rebuilt(const hooks::Step& step, std::span<const hooks::Step> all,
                         double operands) {
    const auto fuses = [&](const hooks::Step* first) {
      return processor_.has_fma && first[0].kind == Kind::kFloatMultiply &&
             first[1].kind == Kind::kFloatAdd && first[1].detail != hooks::kMinimum &&
             first[0].result != hooks::kNoSlot &&
             std::ranges::count(first[1].operands, first[0].result) > 0;
    };
    // The sum may start early, but not before the factors are there.
    const double early_s = pace_ * processor_.late_addend_s;
    if (&step != &all.back() && fuses(&step)) return operands + early_s;
    if (&step != &all.front() && fuses(&step - 1))
      return operate(Kind::kFma, step.vector_bytes, 0, operands - early_s);
    return operate(step.kind, step.vector_bytes, step.detail, operands);
  }

  void hold_up_loads(double seconds, double turns) {
    accesses_free_ += seconds + turns * processor_.access_interval_s;
    for (const Kind unit : {Kind::kLoad, Kind::kFloatLoad})
      unit_free_[unit_of(unit)] += seconds + turns * processor_.cost(unit).interval_s;
  }

  // Returns the accesses that a load makes again because a store has its offset in the page. Even a
  // core that otherwise compares whole addresses repeats a load that crosses a line.
  [[gnu::always_inline]] [[nodiscard]] double repeats(uint64_t address, uint64_t bytes,
                                                      double further_lines, double now) const {
    if (further_lines > 0) return stores_.aliases_split(address + bytes - 1, now) ? 2 : 0;
    return processor_.has_page_aliasing && stores_.aliases(address, now) ? 1 : 0;
  }

  // An access has its address in the first and the third operand.
  [[gnu::always_inline]] double access(const hooks::Step& step, uint32_t site,
                                       const uint64_t*& words) {
    const Program::Site& own = program_.sites()[site];
    // Lines that have entered or left the first cache, and loads that were issued twice, have kept
    // it from serving other loads.
    if (const auto [fills, write_backs, loads] = memory_.take_extra_work();
        fills + write_backs + loads > 0) {
      hold_up_loads(
          fills * processor_.fill_interval_s + write_backs * processor_.write_back_interval_s,
          pace_ * loads);
      accesses_free_ += (fills + write_backs) * processor_.access_interval_s;
    }
    const uint64_t address = *words++;
    const uint64_t bytes = own.bytes != 0 ? own.bytes : *words++;
    const bool stores = step.kind == Kind::kStore;
    const auto addressed = [&](const std::vector<double>& times) {
      return std::max(times[step.operands[0]], times[step.operands[2]]);
    };
    if (!stores) {
      dispatched_ = std::max(dispatched_, load_queue_.room());
      run_ahead_ = std::max(run_ahead_, load_queue_.room());
    }
    double started = std::max(addressed(ready_), dispatched_);
    const bool is_own_uop = (step.detail & MachineCode::kFurtherLane) == 0;
    const bool is_folded = !stores && step.detail % 2 == 1 && processor_.is_x86;
    if (is_own_uop) {
      // Wider vectors leave the work of a copy as it is.
      const double uses = own.bytes != 0 ? parts(bytes, processor_.vector_bytes)
                                         : parts(bytes, processor_.vector_bytes) * widening_;
      dispatch((uses * widening_ - (is_folded ? 1 : 0)) * processor_.issue_s);
      double further = memory_.lines_of_short(address, bytes) - 1;
      const double repeated = stores ? 0 : repeats(address, bytes, further, started);
      if (further > 0 && !stores && processor_.split_interval_s > 0)
        hold_up_loads(std::exchange(further, 0) * processor_.split_interval_s, 0);
      started = start(step.kind, started, std::max(uses, further + repeated + pace_));
    }
    if (!stores && is_own_uop && !is_folded)
      started = in_turn(step.kind == Kind::kFloatLoad, started);
    if (address == 0 || bytes == 0) return last_load_speculated_ = finish(started, started);

    if (stores) {
      const bool is_streaming = (step.detail & MachineCode::kStreaming) != 0;
      return store(step, {site, true, address, bytes, dispatched_, started, is_streaming});
    }
    const double head_start =
        std::max(addressed(ready_), dispatched_) - std::max(addressed(speculated_), run_ahead_);
    const bool is_copied = (step.detail & MachineCode::kCopied) != 0 || own.bytes == 0;
    const double arrival = memory_.arrival(
        {site, false, address, bytes, run_ahead_, started - head_start, false, is_copied});
    const double hit =
        pace_ * (processor_.levels[0].latency_s + processor_.cost(step.kind).latency_s);
    last_load_speculated_ = std::max(arrival + hit, stores_.value_at(address, address + bytes));
    const double done = std::max(last_load_speculated_, started + hit);
    load_queue_.push(std::max(retired_, done));
    // A folded load shares the entries of its operation.
    return is_folded || !is_own_uop ? done : finish(started, done);
  }

  double store(const hooks::Step& step, const MemoryTiming::Access& access) {
    const double arrival = memory_.arrival(access);
    const bool is_vector = step.detail % 2 == 1;
    const double ready = in_turn(is_vector, std::max(access.started, ready_[step.operands[1]]));
    double done = std::max(arrival, ready);
    if ((step.detail & hooks::kAtomic) != 0)
      done = locked_ = std::max(locked_ + processor_.atomic_interval_s, done);
    finish(ready, done);
    const double latency_s = processor_.cost(Kind::kStore).latency_s;
    stores_.add({access.address, access.address + access.bytes,
                 ready + pace_ * (is_vector ? latency_s : processor_.integer_forwarding_s),
                 retired_ + pace_ * (latency_s + processor_.levels[0].latency_s)});
    return done;
  }

  // Machine code has steps and jumps of its own for a call and its return, which take part of the
  // interval between calls.
  void call(const Program::Block& block) {
    const double jumps_s =
        block.is_machine_code ? 2 * processor_.cost(Kind::kBranch).interval_s : 0;
    dispatch(std::max(processor_.cost(Kind::kCall).interval_s - jumps_s, 0.0));
    finish(dispatched_, dispatched_);
  }

  // The exit of an inner loop that is so hard to predict comes after a trip or two. Its wrong path
  // leads into the outer loop's next iteration.
  [[nodiscard]] bool leaves_short_loop(uint64_t block) const {
    constexpr double kOften = 0.1;
    const uint32_t loop = program_.blocks()[block].loop;
    return mispredicted_[block] > kOften && loop != hooks::kNoLoop &&
           program_.loops()[loop].parent != hooks::kNoLoop;
  }

  double branch(const hooks::Step& step, uint64_t block, double condition) {
    const bool is_fused = (step.detail & MachineCode::kFused) != 0;
    if (!is_fused) dispatch(processor_.issue_s);
    const double done = std::max(condition, dispatched_);
    if (!is_fused) finish(done, done);
    if (mispredictions_[block].draw(pace_ * mispredicted_[block])) {
      dispatched_ = done + processor_.cost(Kind::kBranch).latency_s;
      if (step.detail % 2 == 0 && !leaves_short_loop(block)) run_ahead_ = dispatched_;
    }
    return done;
  }

  // Times a call of libm. The function's µops are assumed to fill half the dispatch slots of its
  // reciprocal throughput, and to start evenly over its latency. Wider vectors do not shorten it.
  double call_library(const OperationCost& cost, double operands) {
    constexpr double kMostSteps = 256;
    const double slots = processor_.issue_s > 0 ? cost.interval_s / processor_.issue_s : 1;
    const int steps = static_cast<int>(std::clamp(slots / 2, 1.0, kMostSteps));
    double done = operands;
    for (int step = 0; step < steps; ++step) {
      dispatch(cost.interval_s / steps * widening_);
      const double started = std::max(done, dispatched_);
      done = finish(started, started + cost.latency_s / steps);
    }
    return done;
  }

  const Processor& processor_;
  const Program& program_;
  MemoryTiming memory_;
  std::span<const double> mispredicted_;
  std::vector<Share> mispredictions_;
  std::vector<bool> is_shortened_;
  bool shortens_ = false;

  std::vector<double> ready_;
  std::vector<double> summed_;  // when an addition can have each value, which may be earlier
  std::vector<double> speculated_;
  StoreBuffer stores_;
  std::array<double, hooks::kKindNames.size()> unit_free_{};
  std::array<double, Form::kMostGroups> port_free_{};
  double accesses_free_ = 0;
  double floats_free_ = 0;
  double arithmetic_free_ = 0;
  InOrderQueue reorder_buffer_;
  InOrderQueue load_queue_;
  Stations scheduler_;
  // Index 0 is for µops on integer registers, and index 1 is for µops on vector registers.
  std::array<Stations, 2> lookaheads_;
  UopCache uop_cache_;
  double jumped_ = 0;
  double dispatched_ = 0;
  // This is the time at which the current µop would have been dispatched without mispredictions.
  double run_ahead_ = 0;
  double retired_ = 0;
  double locked_ = 0;  // when the latest atomic update ended
  double last_load_speculated_ = 0;
  uint64_t last_head_ = 0;
  // These count from the start of the turn. The first is the time that the µops take to dispatch.
  double fetched_s_ = 0;
  double further_turns_ = 0;
  unsigned further_lines_ = 0;
  bool has_jumped_ = false;
  // These describe the current block. The last two are the 1/n and the n of the opening comment.
  bool is_rebuilt_ = false;
  bool has_entries_ = false;
  double pace_ = 1;
  double widening_ = 1;
};

}  // namespace foretrace
