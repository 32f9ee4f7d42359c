#include "replay/memory/profile.h"

#include <bit>
#include <optional>
#include <unordered_set>

#include "replay/memory/likeness.h"
#include "replay/memory/shared_data.h"
#include "replay/support/interner.h"
#include "replay/support/workers.h"

namespace foretrace {
namespace {

// Assigns one thread's block counts to its rank's compute intervals, and totals them for the
// thread.
class IntervalReader final : public IntervalVisitor {
 public:
  // The first of the threads that call MPI must be read first, because the rank's other threads add
  // their work to its `intervals`.
  IntervalReader(uint32_t thread, const Program& program, Interner<std::string>& sites,
                 std::vector<Interval>& intervals)
      : sites_(sites), intervals_(intervals), work_{thread, {}, 0} {
    totals_.reserve_keys(2 * program.blocks().size());
  }

  void work(std::vector<Count> records, uint64_t faults) override {
    for (const Count& record : records) totals_.add(record.key, record.count);
    if (work_.records.empty()) {
      work_.records = std::move(records);
    } else {
      work_.records.insert(work_.records.end(), records.begin(), records.end());
    }
    work_.faults += faults;
    faults_ += faults;
  }

  void took(uint64_t program_ns, uint64_t recorder_ns) override {
    took_ns_ = {program_ns, recorder_ns};
  }

  void follow(uint64_t interval) override {
    end_following();
    followed_ = interval;
  }

  void lead(uint32_t caller) override {
    end_following();
    caller_ = caller;
  }

  void cut(const std::string& site) override {
    const uint32_t before = sites_(site);
    const auto [program_ns, recorder_ns] = std::exchange(took_ns_, {});
    hand_over(intervals_.emplace_back(Interval{
        caller_.value_or(0), std::exchange(after_, before), before, {}, program_ns, recorder_ns}));
  }

  ThreadProfile finish() {
    if (caller_) {
      cut("");
    } else {
      end_following();
    }
    return {totals_.take(), {}, faults_};
  }

 private:
  void hand_over(Interval& interval) {
    if (work_.records.empty()) return;
    interval.threads.push_back(std::exchange(work_, {work_.thread, {}, 0}));
  }

  void end_following() {
    if (followed_ < intervals_.size()) hand_over(intervals_[followed_]);
  }

  Interner<std::string>& sites_;
  std::vector<Interval>& intervals_;
  Work work_;
  Counter totals_;
  uint64_t faults_ = 0;
  std::pair<uint64_t, uint64_t> took_ns_;
  std::optional<uint32_t> caller_;
  uint64_t followed_ = 0;
  uint32_t after_ = 0;
};

// A thread whose excerpts are to be read.
struct Unread {
  ThreadId id;
  Likeness likeness;
  ThreadProfile profile;
};

// Reads all threads' intervals first, and then the excerpts of several threads at a time.
class ProfileBuilder {
 public:
  ProfileBuilder(const Profile::Traces& traces, uint64_t line_bytes, const std::string& path)
      : traces_(traces), file_(path) {
    index_.line_bits = std::countr_zero(line_bytes);
    sites_("");
  }

  void read_intervals(Rank rank, bool shares) {
    RankProfile& own = index_.ranks.emplace_back();
    own.threads.resize(traces_[rank].size());
    std::vector<Interval> intervals;
    for (uint32_t thread = 0; thread < own.threads.size(); ++thread) {
      MemoryReader trace(traces_[rank][thread], program_);
      IntervalReader reader(thread, program_, sites_, intervals);
      trace.read_intervals(reader);
      const ThreadProfile profile = reader.finish();
      records_.reserve_keys(2 * program_.blocks().size());
      for (const Count& record : profile.records) records_.add(record.key, record.count);
      index_.is_estimate |= !trace.is_whole();
      index_.lost_words += trace.lost_words();
      const Likeness likeness = shares ? Likeness(trace, profile) : Likeness();
      const auto like = std::ranges::find_if(
          unread_, [&](const Unread& other) { return likeness.matches(other.likeness); });
      own.like.push_back(like != unread_.end() ? like->id : ThreadId{rank, thread});
      if (like != unread_.end()) {
        own.threads[thread] = write(profile);
      } else {
        unread_.push_back({own.like.back(), likeness, profile});
      }
    }
    for (const Interval& interval : intervals) packer_(interval);
    own.intervals = file_.append(packer_);
    own.overlap_percents = overlap_percents(traces_[rank], program_, index_.line_bits);
  }

  // Takes from another profile of the same traces all that does not depend on the line size.
  void copy_intervals(const Profile& other, const CachedFile& its_file) {
    for (const std::string& module : other.index().modules) program_.add(module);
    for (const std::string& site : other.index().sites) sites_(site);
    records_.reserve_keys(2 * program_.blocks().size());
    for (const Count& record : other.index().records) records_.add(record.key, record.count);
    index_.is_estimate = other.index().is_estimate;
    index_.lost_words = other.index().lost_words;
    for (const RankProfile& given : other.index().ranks) {
      const auto rank = static_cast<Rank>(index_.ranks.size());
      RankProfile& own = index_.ranks.emplace_back(given);
      own.intervals = file_.copy(its_file, given.intervals);
      own.overlap_percents = overlap_percents(traces_[rank], program_, index_.line_bits);
      for (uint32_t thread = 0; thread < own.threads.size(); ++thread) {
        ThreadProfile profile = other.thread(rank, thread);
        profile.sites.clear();
        if (own.like[thread] == ThreadId{rank, thread}) {
          unread_.push_back({own.like[thread], {}, std::move(profile)});
        } else {
          own.threads[thread] = write(profile);
        }
      }
    }
  }

  void read_excerpts() {
    // A batch ends with a rank, so only a few ranks' profiles and footprints are in memory at once.
    const size_t most = size_t{2} * usable_cores();
    for (std::span<Unread> left = unread_; !left.empty();) {
      size_t count = std::min(most, left.size());
      while (count < left.size() && left[count].id.rank == left[count - 1].id.rank) ++count;
      read_batch(left.first(count));
      left = left.subspan(count);
    }
  }

  void finish() {
    index_.modules = program_.modules();
    index_.sites = sites_.values();
    index_.records = records_.take();
    file_.finish(index_);
  }

 private:
  Extent write(const auto& value) {
    packer_(value);
    return file_.append(packer_);
  }

  void read_batch(std::span<Unread> batch) {
    std::vector<Footprint> footprints(batch.size(), Footprint(index_.line_bits));
    in_parallel(batch.size(), [&](size_t nth) {
      MemoryReader trace(traces_[batch[nth].id.rank][batch[nth].id.number], program_);
      (trace.is_whole() ? measure_sites : estimate_sites)(trace, index_.line_bits,
                                                          batch[nth].profile, footprints[nth]);
    });
    for (size_t nth = 0; nth < batch.size(); ++nth) {
      const auto [rank, thread] = batch[nth].id;
      index_.ranks[rank].threads[thread] = write(std::exchange(batch[nth].profile, {}));
      if (nth + 1 < batch.size() && batch[nth + 1].id.rank == rank) {
        footprints[nth].add(footprints[nth + 1]);
        std::swap(footprints[nth], footprints[nth + 1]);
      } else {
        index_.ranks[rank].distinct_lines = footprints[nth].lines();
      }
    }
  }

  const Profile::Traces& traces_;
  ProfileIndex index_;
  Program program_;
  Interner<std::string> sites_;
  Counter records_;
  std::vector<Unread> unread_;
  CachedFileWriter file_;
  Packer packer_;
};

}  // namespace

void Profile::build(const Traces& traces, uint64_t line_bytes, bool shares,
                    const std::string& path) {
  ProfileBuilder builder(traces, line_bytes, path);
  for (Rank rank = 0; rank < traces.size(); ++rank) builder.read_intervals(rank, shares);
  builder.read_excerpts();
  builder.finish();
}

void Profile::build_for(uint64_t line_bytes, const std::string& path) const {
  ProfileBuilder builder(traces_, line_bytes, path);
  builder.copy_intervals(*this, file_);
  builder.read_excerpts();
  builder.finish();
}

std::vector<ThreadId> Profile::distinct_threads() const {
  std::vector<ThreadId> found;
  each_thread([&](Rank rank, uint32_t thread) {
    if (like(rank, thread) == ThreadId{rank, thread}) found.push_back({rank, thread});
  });
  return found;
}

Profile::Profile(Traces traces, const std::string& path)
    : traces_(std::move(traces)), file_(path), index_(file_.index<ProfileIndex>()) {
  for (const std::string& module : index_.modules) {
    Unpacker::require(program_->add(module).has_value());
  }
  std::vector<bool> ran(program_->blocks().size());
  for (const Count& record : index_.records) ran.at(record.key >> 1) = true;
  std::unordered_set<uint64_t> taken;
  for (const Program::Block& block : program_->blocks()) {
    uint64_t identity = block.identity;
    while (ran[identities_.size()] && !taken.insert(identity).second) ++identity;
    identities_.push_back(identity);
  }
}

std::vector<Interval> Profile::intervals(Rank rank) const {
  std::vector<Interval> found;
  each_interval(rank, [&](const Interval& interval) { found.push_back(interval); });
  return found;
}

ThreadProfile Profile::thread(Rank rank, uint32_t thread) const {
  ThreadProfile found;
  file_.section(index_.ranks.at(rank).threads.at(thread))(found);
  return found;
}

}  // namespace foretrace
