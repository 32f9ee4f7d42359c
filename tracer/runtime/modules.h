// The instrumented modules of this process, in the order that they were loaded.
#pragma once

#include <cstring>
#include <deque>
#include <mutex>
#include <string>

#include "tracer/format/hooks.h"

namespace foretrace::runtime {

class Modules {
 public:
  // Numbers the module. Its table is copied, because dlclose may unmap it.
  void add(hooks::Module& module) {
    const std::scoped_lock lock(mutex_);
    const hooks::TableHeader header =
        header_of(tables_.emplace_back(module.table, module.table_bytes));
    module.serial = static_cast<uint32_t>(tables_.size() - 1);
    module.first_block = blocks_;
    module.first_access = accesses_;
    blocks_ += header.blocks;
    accesses_ += header.accesses;
  }

  const std::string& table(uint32_t serial) {
    const std::scoped_lock lock(mutex_);
    return tables_.at(serial);
  }

  static hooks::TableHeader header_of(const std::string& table) {
    hooks::TableHeader header{};
    std::memcpy(&header, table.data(), sizeof header);
    return header;
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> tables_;
  uint32_t blocks_ = 0;
  uint32_t accesses_ = 0;
};

}  // namespace foretrace::runtime
