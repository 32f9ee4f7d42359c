// The interfaces through which the replay reads the operations of any kind of job.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "replay/ops/op.h"

namespace foretrace {

// One thread that calls MPI.
struct Thread {
  Rank rank = 0;
  uint32_t number = 0;  // among the threads of its rank
  Time start{};

  FORETRACE_FIELDS(rank, number, start)
};

// The function name of a motif's pseudo-call that does nothing but end a compute interval.
inline constexpr auto kComputeCall = "compute";

// The place of a call in the program. All fields are empty if the job does not record the place.
struct CallSite {
  std::string label;  // unique, and shown in tables: "a.c:12", "a.c:12 #2" or "a.c:12 [a.out+0x1f]"
  std::string file = {};
  uint32_t line = 0;
  std::string address = {};  // such as "a.out+0x1f", for code that the LLVM pass has not labelled

  FORETRACE_FIELDS(label, file, line, address)
  auto operator<=>(const CallSite&) const = default;
};

struct CallName {
  std::string function;
  CallSite site = {};
  std::string region = {};  // the innermost user region around the call, or empty

  FORETRACE_FIELDS(function, site, region)
  auto operator<=>(const CallName&) const = default;
};

// How far a thread's operations have been read, in shares of all of them.
struct Position {
  double read = 1;
  double step = 0;  // about how much of that the last operation stands for

  // Returns the position of a cursor over `all` bytes of packed operations.
  static Position of(const Unpacker& cursor, size_t all) {
    constexpr size_t kTypicalBytes = 16;
    const size_t done = all - cursor.left();
    const auto whole = static_cast<double>(std::max<size_t>(all, 1));
    return {static_cast<double>(done) / whole,
            static_cast<double>(std::min(done, kTypicalBytes)) / whole};
  }
};

class OpReader {
 public:
  virtual ~OpReader() = default;

  [[nodiscard]] virtual Rank ranks() const = 0;
  [[nodiscard]] virtual std::span<const Thread> threads() const = 0;
  // Returns the communicator's world ranks, indexed by communicator rank. The list is empty for a
  // communicator of the calling rank alone.
  [[nodiscard]] virtual std::span<const Rank> members(uint32_t communicator) const = 0;
  // Returns the size of an inter-communicator's first group, or 0 for an intra-communicator.
  [[nodiscard]] virtual uint32_t first_side(uint32_t communicator) const = 0;
  [[nodiscard]] virtual const CallName& call(uint32_t call) const = 0;
  // Reads the thread's next operation into `op`, and returns false at the thread's end. An
  // operation that does not start a call leaves `op.call` unchanged.
  virtual bool next(uint32_t thread, Op& op) = 0;
  // Says that the thread will be read soon, so that its operations can be prefetched.
  virtual void expect(uint32_t /*thread*/) const {}
  [[nodiscard]] virtual Position position(uint32_t thread) const = 0;
};

// The base class for a reader that only modifies the operations of another reader.
class OpTransform : public OpReader {
 public:
  [[nodiscard]] Rank ranks() const final { return inner_.ranks(); }
  [[nodiscard]] std::span<const Thread> threads() const final { return inner_.threads(); }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const final {
    return inner_.members(communicator);
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const final {
    return inner_.first_side(communicator);
  }
  [[nodiscard]] const CallName& call(uint32_t call) const final { return inner_.call(call); }
  void expect(uint32_t thread) const override {
    if (thread < inner_threads_) inner_.expect(thread);
  }
  [[nodiscard]] Position position(uint32_t thread) const final {
    return thread < inner_threads_ ? inner_.position(thread) : Position{};
  }

 protected:
  explicit OpTransform(OpReader& inner) : inner_(inner), inner_threads_(inner.threads().size()) {}

  OpReader& inner_;

 private:
  size_t inner_threads_;
};

// A job's operations, which can be read any number of times.
class Ops {
 public:
  virtual ~Ops() = default;

  [[nodiscard]] virtual const std::vector<CallName>& calls() const = 0;
  // Returns whether some wildcard receive or Waitany may match another message on another machine.
  [[nodiscard]] virtual bool has_choices() const { return false; }
  // Returns the size of the largest message outside collectives, or 0 if that is not known.
  [[nodiscard]] virtual Bytes largest_send() const { return 0; }
  // Returns a reader that starts at each thread's first operation. This object must outlive the
  // reader.
  [[nodiscard]] virtual std::unique_ptr<OpReader> read() const = 0;
};

}  // namespace foretrace
