// This branch predictor follows Seznec and Michaud's TAGE. Its tables use increasingly long branch
// histories, and the matching table with the longest history predicts. Every machine uses the same
// predictor.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace foretrace {

class BranchPredictor {
 public:
  explicit BranchPredictor(size_t blocks) : base_(blocks) {}

  // Predicts a branch, learns its outcome, and returns true on a misprediction. `outcome` is the
  // direction of a two-way branch, or the block that a switch jumps to.
  bool mispredicts(uint32_t block, uint32_t outcome) {
    Prediction* prediction = &base_[block];
    size_t longer = 0;
    std::array<uint64_t, kLengths.size()> keys{};
    for (size_t table = 0; table < kLengths.size(); ++table) {
      keys[table] = mixed(histories_[table] + block * kOdd);
      if (Entry& entry = slot(table, keys[table]); entry.tag == tag_of(keys[table])) {
        prediction = &entry.prediction;
        longer = table + 1;
      }
    }
    const bool is_wrong = prediction->outcome != outcome;
    // An entry with zero confidence is overruled by the base predictor, which uses no history.
    const bool missed =
        (prediction->confidence > 0 ? *prediction : base_[block]).outcome != outcome;
    prediction->learn(outcome);
    if (prediction != &base_[block]) base_[block].learn(outcome);
    if (is_wrong && longer < kLengths.size()) {
      slot(longer, keys[longer]) = {tag_of(keys[longer]), {outcome, 0}};
    }
    remember(mixed(block * kOdd + outcome));
    return missed;
  }

 private:
  static constexpr std::array<unsigned, 4> kLengths{4, 16, 60, 190};
  static constexpr size_t kEntries = 1 << 14;
  static constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;

  struct Prediction {
    uint32_t outcome = 0;
    uint8_t confidence = 0;

    void learn(uint32_t seen) {
      if (seen == outcome) {
        confidence += confidence < 3 ? 1 : 0;
      } else if (confidence > 0) {
        --confidence;
      } else {
        outcome = seen;
      }
    }
  };
  struct Entry {
    uint32_t tag = 0;
    Prediction prediction;
  };

  static uint64_t mixed(uint64_t value) { return (value ^ value >> 29) * kOdd; }
  static uint32_t tag_of(uint64_t key) { return static_cast<uint32_t>(key >> 20); }
  Entry& slot(size_t table, uint64_t key) { return entries_[table * kEntries + (key >> 50)]; }

  // Each table's history is a rolling hash of the last kLengths[table] branches.
  void remember(uint64_t branch) {
    for (size_t table = 0; table < kLengths.size(); ++table) {
      const uint64_t leaving = past_[(newest_ - kLengths[table]) % past_.size()];
      histories_[table] = histories_[table] * kOdd + branch - leaving * kPowers[table];
    }
    past_[newest_++ % past_.size()] = branch;
  }

  static constexpr std::array<uint64_t, kLengths.size()> kPowers = [] {
    std::array<uint64_t, kLengths.size()> powers{};
    for (size_t table = 0; table < powers.size(); ++table) {
      powers[table] = 1;
      for (unsigned nth = 0; nth < kLengths[table]; ++nth) powers[table] *= kOdd;
    }
    return powers;
  }();

  std::vector<Prediction> base_;
  std::vector<Entry> entries_ = std::vector<Entry>(kLengths.size() * kEntries);
  std::array<uint64_t, kLengths.size()> histories_{};
  std::array<uint64_t, 256> past_{};
  size_t newest_ = 0;
};

}  // namespace foretrace
