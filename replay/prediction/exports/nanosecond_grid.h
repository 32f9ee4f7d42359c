// Places the calls of a history on Perfetto's time axis, which has whole nanoseconds.
//
// An arrow names its two calls only by their times, but in a replay several calls may take no time
// at the same instant. So each call gets at least one nanosecond of its own, and ends after the
// calls that sent its messages have begun. The next compute interval absorbs the shift.
//
//   in the replay, in ns    Isend 5 to 5    Isend 5 to 5    compute 5 to 90
//   on the grid             Isend 5 to 6    Isend 6 to 7    compute 7 to 90
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "replay/history/history.h"
#include "replay/support/interrupt.h"

namespace foretrace::exports {

using Nanoseconds = std::chrono::nanoseconds;

inline Nanoseconds on_grid(Time time) { return std::chrono::round<Nanoseconds>(time); }

class NanosecondGrid {
 public:
  explicit NanosecondGrid(const History& history) : history_(history), threads_(history.size()) {
    for (uint32_t thread = 0; thread < history.size(); ++thread) place(thread);
  }

  [[nodiscard]] Nanoseconds entered(uint32_t thread, size_t visit) const {
    return threads_[thread].edges[2 * visit];
  }
  [[nodiscard]] Nanoseconds left(uint32_t thread, size_t visit) const {
    return threads_[thread].edges[2 * visit + 1];
  }
  // Returns the time at which the compute interval before this visit began.
  [[nodiscard]] Nanoseconds before(uint32_t thread, size_t visit) const {
    return visit > 0 ? left(thread, visit - 1) : on_grid(history_[thread].thread.start);
  }
  [[nodiscard]] Nanoseconds sent(const Receipt& receipt) const {
    return entered(receipt.sender_thread, receipt.sender_visit);
  }

 private:
  struct Placed {
    std::vector<Nanoseconds> edges;  // the entry and the exit of each visit
    size_t next_receipt = 0;
    Nanoseconds earliest_exit{};
    bool is_on_stack = false;
  };
  struct Goal {
    uint32_t thread;
    size_t edges;
  };

  // Places all calls of a thread, and before each one the sending calls that it depends on.
  void place(uint32_t first) {
    std::vector<Goal> stack{{first, 2 * history_[first].visits.size()}};
    for (; !stack.empty(); poll_()) {
      const auto [thread, wanted] = stack.back();
      Placed& own = threads_[thread];
      own.is_on_stack = own.edges.size() < wanted;
      if (!own.is_on_stack) {
        stack.pop_back();
      } else if (const Receipt* blocking = place_edge(thread)) {
        stack.push_back({blocking->sender_thread, 2 * size_t{blocking->sender_visit} + 1});
      }
    }
  }

  // Places the thread's next edge, or returns the receipt whose sender must be placed first.
  const Receipt* place_edge(uint32_t thread) {
    Placed& own = threads_[thread];
    const size_t nth = own.edges.size() / 2;
    const Visit& visit = history_[thread].visits[nth];
    if (own.edges.size() % 2 == 0) {
      own.edges.push_back(std::max(on_grid(visit.entered), before(thread, nth)));
      own.earliest_exit = own.edges.back() + Nanoseconds{1};
      return nullptr;
    }
    const std::vector<Receipt>& receipts = history_[thread].receipts;
    for (size_t& at = own.next_receipt; at < receipts.size() && receipts[at].visit == nth; ++at) {
      const Receipt& receipt = receipts[at];
      // The clocks of a recorded run may disagree. Its times are not corrected here.
      if (history_[receipt.sender_thread].visits[receipt.sender_visit].entered > visit.left)
        continue;
      const Placed& sender = threads_[receipt.sender_thread];
      if (sender.edges.size() > 2 * size_t{receipt.sender_visit}) {
        own.earliest_exit = std::max(own.earliest_exit, sent(receipt) + Nanoseconds{1});
      } else if (!sender.is_on_stack) {
        return &receipt;
      }
    }
    own.edges.push_back(std::max(on_grid(visit.left), own.earliest_exit));
    return nullptr;
  }

  const History& history_;
  std::vector<Placed> threads_;
  InterruptPoll poll_;
};

}  // namespace foretrace::exports
