// Counts where one thread's samples fell, for the work before each MPI call.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "tracer/format/json_text.h"
#include "tracer/pmpi/code_address.h"
#include "tracer/runtime/process.h"
#include "tracer/runtime/sampler.h"

namespace foretrace::pmpi {

class WorkSamples {
 public:
  WorkSamples() = default;
  WorkSamples(const WorkSamples&) = delete;
  WorkSamples& operator=(const WorkSamples&) = delete;
  ~WorkSamples() { finish(); }

  void start() { sampler_ = runtime::Sampler::start(); }

  // Gives the samples since the last call to the call path with this string.
  void end_work(uint32_t path) {
    if (sampler_ && sampler_->has_samples()) [[unlikely]]
      sampler_->take([&](uintptr_t address, uint64_t ticks) { ticks_[{address, path}] += ticks; });
  }
  void discard() {
    if (sampler_) sampler_->take([](uintptr_t /*address*/, uint64_t /*ticks*/) {});
  }

  // Stops sampling, and logs the counts.
  void finish() {
    sampler_.reset();
    std::string rows;
    for (const auto& [key, ticks] : std::exchange(ticks_, {})) {
      // One is added, because addresses are looked up as return addresses are.
      const std::string code = CodeAddress(key.first + 1).json();
      json_append(rows, concat("[", key.second, ",", code, ",", ticks, "]"));
    }
    if (!rows.empty()) runtime::Process::started()->part().log(R"("samples":[)" + rows + "]");
  }

 private:
  std::unique_ptr<runtime::Sampler> sampler_;
  std::map<std::pair<uintptr_t, uint32_t>, uint64_t> ticks_;
};

}  // namespace foretrace::pmpi
