#include "tracer/pmpi/call_site.h"

#include "tracer/format/json_text.h"
#include "tracer/pmpi/code_address.h"

namespace foretrace::pmpi {

CallSite& CallSites::define(const char* callee, const char* label, const void* key) {
  CallSite*& known = by_address_[key];
  if (known != nullptr) return *known;
  std::string fields = R"(,"callee":)" + json_string(callee);
  std::string name = label != nullptr ? label : "";
  if (label == nullptr) {
    const CodeAddress code(reinterpret_cast<uintptr_t>(key));
    name = code.name();
    fields += concat(R"(,"object":)", json_string(code.object), R"(,"address":)", code.address);
  }
  const uint32_t string = runtime::Process::started()->part().define_string(name, fields);
  known = &by_name_.try_emplace(name, CallSite{name, string}).first->second;
  return *known;
}

void CallSites::forget_addresses(runtime::Thread& thread) {
  unloads_ = preload::unloads.load();
  recent_ = {};
  by_address_.clear();
  for (auto& [name, site] : by_name_) site.paths = {};
  if (!preload::LoadedObject::holding(thread.labelled_callee)) thread.label = nullptr;
}

}  // namespace foretrace::pmpi
