// The instrumented modules of this process, in the order that they were loaded.
#pragma once

#include <deque>
#include <mutex>
#include <utility>

#include "tracer/format/module_table.h"

namespace foretrace::runtime {

struct LoadedModule {
  uint32_t first_block;
  ModuleTable table;
};

class Modules {
 public:
  // Registers a module and numbers its blocks. The module's table is copied, because dlclose may
  // unmap the original.
  void add(hooks::Module& module) {
    module.first_block =
        add(ModuleTable::parse({module.table, module.table_bytes}).value_or(ModuleTable{}));
  }

  // Returns the number of the table's first block.
  uint32_t add(ModuleTable table) {
    const std::scoped_lock lock(mutex_);
    const LoadedModule& added = modules_.emplace_back(LoadedModule{blocks_, std::move(table)});
    return std::exchange(blocks_, blocks_ + count_of(added.table.blocks));
  }

  // Returns the module at this position in load order, or null if there is none.
  const LoadedModule* at(size_t serial) {
    const std::scoped_lock lock(mutex_);
    return serial < modules_.size() ? &modules_[serial] : nullptr;
  }

 private:
  std::mutex mutex_;
  std::deque<LoadedModule> modules_;
  uint32_t blocks_ = 0;
};

}  // namespace foretrace::runtime
