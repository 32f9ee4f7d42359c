#include "tracer/pmpi/call_site.h"

#include <link.h>

#include <filesystem>
#include <ios>
#include <span>

#include "tracer/format/json_text.h"

namespace foretrace::pmpi {
namespace {

// The file that holds `address`, and the address there, which address-space randomisation leaves
// alone.
std::pair<std::filesystem::path, uintptr_t> locate(const void* address) {
  struct Search {
    uintptr_t address;
    const char* name = nullptr;
  } search{reinterpret_cast<uintptr_t>(address)};
  // dladdr would also walk the file's symbols, for up to a millisecond.
  const auto visit = [](dl_phdr_info* object, size_t /*size*/, void* data) {
    auto& [sought, name] = *static_cast<Search*>(data);
    const uintptr_t inside = sought - object->dlpi_addr;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || inside - segment.p_vaddr >= segment.p_memsz) continue;
      sought = inside;
      name = object->dlpi_name;
      return 1;
    }
    return 0;
  };
  if (dl_iterate_phdr(visit, &search) == 0) return {"unknown", 0};
  std::error_code ignored;
  const auto path = *search.name != '\0' ? std::filesystem::absolute(search.name, ignored)
                                         : std::filesystem::read_symlink("/proc/self/exe", ignored);
  return {path, search.address};
}

}  // namespace

CallSite& CallSites::define(const char* callee, const char* label, const void* key) {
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
