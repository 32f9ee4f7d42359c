#include "tracer/pmpi/call_site.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <ios>

#include "tracer/format/json_text.h"

namespace foretrace::pmpi {
namespace {

// The file that holds `address`, and the address there, which address-space randomisation leaves
// alone.
std::pair<std::filesystem::path, uintptr_t> locate(const void* address) {
  Dl_info symbol{};
  link_map* object = nullptr;
  if (dladdr1(address, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) {
    return {"unknown", 0};
  }
  std::error_code ignored;
  const auto path = *object->l_name != '\0'
                        ? std::filesystem::absolute(object->l_name, ignored)
                        : std::filesystem::read_symlink("/proc/self/exe", ignored);
  return {path, reinterpret_cast<uintptr_t>(address) - object->l_addr};
}

}  // namespace

const CallSite& CallSites::define(const char* callee, const char* label, const void* key) {
  const auto [entry, added] = all_.try_emplace(key);
  CallSite& site = entry->second;
  if (!added) return site;
  std::string fields = R"(,"callee":)" + json_string(callee);
  if (label != nullptr) {
    site.name = label;
  } else {
    const auto [object, address] = locate(key);
    site.name = concat(object.filename().string(), "+0x", std::hex, address);
    fields += concat(R"(,"object":)", json_string(object.string()), R"(,"address":)", address);
  }
  site.string = runtime::Process::started()->part().define_string(site.name, fields);
  return site;
}

}  // namespace foretrace::pmpi
