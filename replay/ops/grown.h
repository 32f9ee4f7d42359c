// The operations of a run that was not recorded, made from a recording of a smaller run.
//
// Each rank copies the operations of a recorded rank, its twin. The recording is cut into segments
// that leave no message open, so a schedule may repeat them or leave them out.
// replay/extrapolation/ decides all this; here it is applied to each operation as it is read.
#pragma once

#include <memory>
#include <vector>

#include "replay/ops/op_file.h"
#include "replay/ops/retiming.h"

namespace foretrace {

// Says which ranks take the place of an operation's recorded peer.
enum class Reach : uint8_t {
  kOne,  // the one rank that the layout names, if any
  kAll,  // every copy of the peer
  kEven  // for a collective: all members alike, whatever sizes it lists for them
};

// What is known of one recorded operation beyond its own fields.
struct OpRule {
  Reach reach = Reach::kOne;
  uint32_t tag = 0;   // it replaces both the tag and the communicator
  uint32_t size = 0;  // the index of the factor on its bytes
  Bytes even_bytes = 0;
  uint32_t channel = 0;  // counts the rank's messages or collectives that must match in order
};

// A recording's operations, by thread and segment.
class Segments {
 public:
  struct OfThread {
    Packer packed;
    std::vector<OpRule> rules;
    // Where each segment starts, and where the last one ends.
    std::vector<size_t> first_op, first_byte;
    uint32_t channels = 0;
    uint32_t slots = 0;
  };

  explicit Segments(const OpFile& file) : file_(file), reader_(file.read()) {}

  // Adds the next thread. `starts` has the first operation of each segment.
  void add(std::vector<OpRule> rules, const std::vector<size_t>& starts);

  [[nodiscard]] const OpFile& file() const { return file_; }
  [[nodiscard]] const std::vector<OfThread>& threads() const { return threads_; }

 private:
  const OpFile& file_;
  std::unique_ptr<OpReader> reader_;
  std::vector<OfThread> threads_;
};

// Says how the ranks of the larger run stand in for the recorded ranks.
struct RankLayout {
  std::vector<Rank> twins;
  // At rank * recorded ranks + peer: who stands in for that peer of the rank's twin, or kNoRank.
  std::vector<Rank> peers;
  // For each recorded group of ranks, the groups that take its place.
  std::vector<std::vector<std::vector<Rank>>> groups;
};

class Grown final : public Ops {
 public:
  // `schedule` lists segments in the order in which they run. `factors` scale the bytes.
  Grown(const Segments& segments, RankLayout layout, std::vector<uint32_t> schedule,
        std::vector<double> factors);

  [[nodiscard]] const std::vector<CallName>& calls() const override {
    return segments_.file().calls();
  }
  [[nodiscard]] std::unique_ptr<OpReader> read() const override;

 private:
  class Reader;
  // A rank's place in the groups that take the place of one recorded group.
  struct Seat {
    uint32_t instance = 0;
    uint32_t position = 0;
  };

  const Segments& segments_;
  RankLayout layout_;
  std::vector<uint32_t> schedule_;
  std::vector<double> factors_;
  std::vector<Thread> threads_;
  std::vector<std::vector<Rank>> copies_;  // by recorded rank
  std::vector<std::vector<Seat>> seats_;   // by recorded group and rank
  // The first new communicator of each recorded one. Communicator 0 carries all messages.
  std::vector<uint32_t> first_communicator_;
  std::vector<const std::vector<Rank>*> members_;
  std::vector<Rank> everyone_;
};

// A recording with its own ranks and calls, and with other sizes.
class Resized final : public Ops {
 public:
  Resized(const Segments& segments, std::vector<double> factors)
      : segments_(segments), factors_(std::move(factors)) {}

  [[nodiscard]] const std::vector<CallName>& calls() const override {
    return segments_.file().calls();
  }
  [[nodiscard]] bool has_choices() const override { return segments_.file().has_choices(); }
  [[nodiscard]] std::unique_ptr<OpReader> read() const override;

 private:
  class Reader;

  const Segments& segments_;
  std::vector<double> factors_;
};

}  // namespace foretrace
