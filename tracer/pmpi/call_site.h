// Names the place in the program that made an MPI call, the same in every run of one binary.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>

#include "tracer/pmpi/own_time.h"
#include "tracer/runtime/process.h"

namespace foretrace::pmpi {

struct CallSite {
  std::string name;
  uint32_t string;
  OwnTime own_time;
};

// Of one thread.
class CallSites {
 public:
  // The label from instrumented code, unless it was left over from a call that has no wrapper.
  CallSite& find(runtime::Thread& thread, const char* callee, const void* return_address) {
    const char* label = std::exchange(thread.label, nullptr);
    if (label != nullptr && std::strcmp(thread.labelled_callee, callee) != 0) label = nullptr;
    const void* key = label != nullptr ? label : return_address;
    Recent& recent = recent_[reinterpret_cast<uintptr_t>(key) / 4 % recent_.size()];
    if (recent.key != key) recent = {key, &define(callee, label, key)};
    return *recent.site;
  }

 private:
  struct Recent {
    const void* key = nullptr;
    CallSite* site = nullptr;
  };

  CallSite& define(const char* callee, const char* label, const void* key);

  std::array<Recent, 128> recent_;
  std::unordered_map<const void*, CallSite> all_;
};

}  // namespace foretrace::pmpi
