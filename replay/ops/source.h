// Operation streams, whatever they come from.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "replay/ops/op.h"

namespace foretrace {

// One thread that calls MPI.
struct Stream {
  Rank rank = 0;
  uint32_t thread = 0;
  Time start{};

  static auto fields(auto& self) { return std::tie(self.rank, self.thread, self.start); }
};

// The function of a call that only ends a compute interval, in motifs and skeletons.
inline constexpr auto kComputeCall = "compute";

struct CallName {
  std::string function;
  std::string site;    // empty where the trace does not say
  std::string region;  // the innermost of the program's own, or empty

  static auto fields(auto& self) { return std::tie(self.function, self.site, self.region); }
  auto operator<=>(const CallName&) const = default;
};

class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual Rank ranks() const = 0;
  [[nodiscard]] virtual std::span<const Stream> streams() const = 0;
  // World ranks by position; empty for a communicator of the calling rank alone.
  [[nodiscard]] virtual std::span<const Rank> members(uint32_t communicator) const = 0;
  // How many of them are the first group of an inter-communicator; otherwise 0.
  [[nodiscard]] virtual uint32_t first_side(uint32_t communicator) const = 0;
  [[nodiscard]] virtual const CallName& call(uint32_t call) const = 0;
  // False at the stream's end. Fields that the operation does not use keep their old values.
  virtual bool next(uint32_t stream, Op& op) = 0;
};

// For a source that only changes another's operations.
class SourceWrapper : public Source {
 public:
  [[nodiscard]] Rank ranks() const final { return inner_.ranks(); }
  [[nodiscard]] std::span<const Stream> streams() const final { return inner_.streams(); }
  [[nodiscard]] std::span<const Rank> members(uint32_t communicator) const final {
    return inner_.members(communicator);
  }
  [[nodiscard]] uint32_t first_side(uint32_t communicator) const final {
    return inner_.first_side(communicator);
  }
  [[nodiscard]] const CallName& call(uint32_t call) const final { return inner_.call(call); }

 protected:
  explicit SourceWrapper(Source& inner) : inner_(inner) {}

  Source& inner_;
};

// A job's operations, which can be read again and again.
class Ops {
 public:
  virtual ~Ops() = default;

  [[nodiscard]] virtual const std::vector<CallName>& calls() const = 0;
  // Whether some receive or wait may take another message on another machine.
  [[nodiscard]] virtual bool has_choices() const { return false; }
  // Reads the streams from their start. This must outlive it.
  [[nodiscard]] virtual std::unique_ptr<Source> source() const = 0;
};

}  // namespace foretrace
