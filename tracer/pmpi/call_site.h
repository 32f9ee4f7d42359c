// Names the call sites of MPI calls. The names are the same in every run of one binary.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <unordered_map>
#include <utility>

#include "tracer/pmpi/call_path.h"
#include "tracer/pmpi/own_time.h"
#include "tracer/preload/interpose.h"
#include "tracer/runtime/process.h"

namespace foretrace::pmpi {

struct CallSite {
  std::string name;
  uint32_t string;
  OwnTime own_time = {};
  CallPaths paths = {};

  // Returns the string of the path by which the program has reached this site.
  uint32_t path(const void* return_address) {
    const preload::OuterCall& outer = preload::outer_call;
    return paths.find(name, string, outer.callee ? outer.return_address : return_address);
  }
};

// The call sites that one thread has used, with a cache of recent lookups.
class CallSites {
 public:
  CallSite& find(runtime::Thread& thread, const char* callee, const void* return_address) {
    if (unloads_ != preload::unloads.load(std::memory_order_relaxed)) forget_addresses(thread);
    preload::OuterCall& outer = preload::outer_call;
    // Instrumented code labels each MPI call with its call site. A label for another callee is left
    // over from a call that has no wrapper, and is ignored.
    const char* label = std::exchange(thread.label, nullptr);
    if (outer.callee != nullptr) {
      if (outer.label == nullptr && label != nullptr && is_for(thread, outer.callee)) {
        outer.label = label;
      }
      label = outer.label;
      return_address = outer.return_address;
    } else if (label != nullptr && !is_for(thread, callee)) {
      label = nullptr;
    }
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

  static bool is_for(const runtime::Thread& thread, const char* callee) {
    return std::strcmp(thread.labelled_callee, callee) == 0;
  }
  CallSite& define(const char* callee, const char* label, const void* key);
  // Clears the lookups by address after a library is unloaded, since another library may now occupy
  // the same addresses.
  void forget_addresses(runtime::Thread& thread);

  uint32_t unloads_ = 0;
  std::array<Recent, 128> recent_;
  std::unordered_map<const void*, CallSite*> by_address_;
  std::unordered_map<std::string, CallSite> by_name_;
};

}  // namespace foretrace::pmpi
