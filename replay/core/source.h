// Operation streams, whatever they come from.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>

#include "replay/core/op.h"

namespace foretrace {

// One thread that calls MPI.
struct Stream {
  Rank rank = 0;
  uint32_t thread = 0;
  Time start{};

  static auto fields(auto& self) { return std::tie(self.rank, self.thread, self.start); }
};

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

}  // namespace foretrace
