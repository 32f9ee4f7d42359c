#include "tracer/pmpi/code_address.h"

#include <unwind.h>

#include <filesystem>
#include <ios>

#include "base/error.h"
#include "tracer/format/json_text.h"
#include "tracer/pmpi/handles.h"
#include "tracer/preload/loaded_object.h"

namespace foretrace::pmpi {

CodeAddress::CodeAddress(uintptr_t absolute) {
  namespace fs = std::filesystem;
  void* code = reinterpret_cast<void*>(absolute);  // NOLINT(performance-no-int-to-ptr)
  const auto loaded = preload::LoadedObject::holding(code);
  if (!loaded) return;
  std::error_code ignored;
  static const std::string program = fs::read_symlink("/proc/self/exe", ignored);
  object = *loaded->path != '\0' ? fs::absolute(loaded->path, ignored).string() : program;
  address = absolute - loaded->base;
  if (void* start = _Unwind_FindEnclosingFunction(code))
    function = reinterpret_cast<uintptr_t>(start) - loaded->base;
}

// The name has the object's full path if a file in another folder already uses its file name.
std::string CodeAddress::name() const {
  auto& owners = the<Handles<std::string, std::filesystem::path>>();
  const std::string file = std::filesystem::path(object).filename();
  const auto owner = owners.copy_of(file);
  if (!owner) owners.add(file, object);
  return concat(owner.value_or(object) == object ? file : object, "+0x", &std::hex, address);
}

std::string CodeAddress::json() const {
  return concat("[", json_string(object), ",", address, ",", function, "]");
}

}  // namespace foretrace::pmpi
