// The MPI that the program itself has loaded.
#pragma once

#include <atomic>

namespace foretrace::pmpi {

// Whether there is one, with the binary interface that the recorder was compiled for.
bool is_our_mpi();

class MpiSymbol {
 public:
  constexpr explicit MpiSymbol(const char* name) : name_(name) {}

  void* address() {
    void* known = address_.load(std::memory_order_relaxed);
    return known != nullptr ? known : find();
  }

 private:
  void* find();

  const char* name_;
  std::atomic<void*> address_ = nullptr;
};

}  // namespace foretrace::pmpi
