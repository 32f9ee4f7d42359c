// Names code addresses in a way that is the same in every run of one binary.
#pragma once

#include <cstdint>
#include <string>

namespace foretrace::pmpi {

struct CodeAddress {
  explicit CodeAddress(uintptr_t absolute);

  // Returns a name such as "a.out+0x1f".
  [[nodiscard]] std::string name() const;
  // Returns the JSON array of `object`, `address` and `function`.
  [[nodiscard]] std::string json() const;

  std::string object = "unknown";  // the path of the executable or the shared library
  // Both addresses are relative to the object's load address. The start of the function comes from
  // the unwind tables, which a stripped file has too. It is 0 if it is unknown.
  uintptr_t address = 0;
  uintptr_t function = 0;
};

}  // namespace foretrace::pmpi
