// Names the place in the program that made an MPI call, the same in every run of one binary.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstring>
#include <ios>
#include <string>
#include <utility>

#include "base/error.h"
#include "tracer/runtime/process.h"

namespace foretrace::pmpi {

// "liblammps.so.0+0x4f2a1": the offset does not change with address-space randomisation.
inline std::string name_address(const void* address) {
  Dl_info object{};
  if (dladdr(address, &object) == 0 || object.dli_fname == nullptr) return "unknown";
  const std::string path = object.dli_fname;
  return concat(
      path.substr(path.rfind('/') + 1), "+0x", std::hex,
      reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(object.dli_fbase));
}

// The label from instrumented code, unless it was left over from a call that has no wrapper.
inline const runtime::CallSite& call_site(runtime::Thread& thread, runtime::Part& part,
                                          const char* callee, const void* return_address) {
  const char* label = std::exchange(thread.label, nullptr);
  const bool labelled = label != nullptr && std::strcmp(thread.labelled_callee, callee) == 0;
  const auto [entry, added] = thread.sites.try_emplace(labelled ? label : return_address);
  runtime::CallSite& site = entry->second;
  if (added) {
    site.name = labelled ? label : name_address(return_address);
    site.string = part.define_string(site.name);
  }
  return site;
}

}  // namespace foretrace::pmpi
