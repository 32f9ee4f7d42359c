#include "replay/jobs/motifs/motif_job.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "replay/support/hashing.h"
#include "replay/support/interrupt.h"
#include "replay/support/pool.h"

namespace foretrace {

// Only the step that is being read is kept in memory. When a rank resumes in the middle of a step,
// the step is generated again.
class MotifJob::Reader final : public OpReader {
 public:
  explicit Reader(const MotifJob& job)
      : job_(job), world_(job.given_.ranks), places_(world_.size()) {
    std::iota(world_.begin(), world_.end(), 0);
    for (const Rank rank : world_) threads_.push_back({rank});
  }

  [[nodiscard]] Rank ranks() const override { return world_.size(); }
  [[nodiscard]] std::span<const Thread> threads() const override { return threads_; }
  [[nodiscard]] std::span<const Rank> members(uint32_t /*communicator*/) const override {
    return world_;
  }
  [[nodiscard]] uint32_t first_side(uint32_t /*communicator*/) const override { return 0; }
  [[nodiscard]] const CallName& call(uint32_t call) const override { return job_.calls_[call]; }

  bool next(uint32_t thread, Op& op) override {
    Place& place = places_[thread];
    for (; place.motif < job_.motifs_.size(); poll_()) {
      const Motif& motif = *job_.motifs_[place.motif];
      if (thread >= motif.ranks() || place.step == motif.steps()) {
        place = {place.motif + 1};
        continue;
      }
      if (place.op == 0 || scripted_ != thread) {
        script_.begin({thread, place.motif * Script::kCalls,
                       static_cast<uint32_t>(job_.first_steps_[place.motif] + place.step),
                       job_.given_.seed});
        motif.fill(scripted_ = thread, place.step, script_);
      }
      const uint32_t ops = script_.size();
      if (ops > 0) script_.read(place.op++, op);
      if (place.op == ops) place = {place.motif, place.step + 1};
      if (ops > 0) return true;
    }
    return false;
  }

  [[nodiscard]] Position position(uint32_t thread) const override {
    const Place& place = places_[thread];
    const double step = 1.0 / static_cast<double>(std::max<uint64_t>(job_.first_steps_.back(), 1));
    const uint64_t begun = job_.first_steps_[place.motif] + place.step + (place.op > 0 ? 1 : 0);
    return {step * static_cast<double>(begun), step};
  }

 private:
  struct Place {
    uint32_t motif = 0;
    uint32_t step = 0;
    uint32_t op = 0;
  };

  const MotifJob& job_;
  std::vector<Rank> world_;
  std::vector<Thread> threads_;
  std::vector<Place> places_;
  Script script_;
  Rank scripted_ = kNone;
  InterruptPoll poll_;
};

const Motif& MotifJob::add(const std::string& name, std::map<std::string, double> values,
                           const std::string& line) {
  Given given = given_;
  given.values = std::move(values);
  given.seed = mix(given_.seed, motifs_.size());
  std::unique_ptr<Motif> motif = registered<MotifKind>(name, "motif").make(given);
  if (motif->steps() >= kNone - first_steps_.back()) fail("is over the limit of 2^32 steps in all");
  first_steps_.push_back(first_steps_.back() + motif->steps());
  for (const char* function :
       {kComputeCall, "MPI_Send", "MPI_Recv", "MPI_Isend", "MPI_Irecv", "MPI_Waitall"}) {
    calls_.push_back({function, {line}, name});
  }
  std::string collective(name_of(motif->collectives().kind));
  collective[0] = static_cast<char>(std::toupper(collective[0]));
  calls_.push_back({"MPI_" + collective, {line}, name});
  calls_.push_back({given.whole("read", 0) != 0 ? "read" : "write", {line}, name});
  return *motifs_.emplace_back(std::move(motif));
}

std::unique_ptr<OpReader> MotifJob::read() const { return std::make_unique<Reader>(*this); }

}  // namespace foretrace
