// Takes calls of MPI to our wrappers, and leaves every other definition of their names in its
// place.
//
//   program ─▶ our MPI_X ─▶ the program's own MPI_X, if any ─▶ our PMPI_X ─▶ wrapper ─▶ MPI
//
// Open MPI's Fortran bindings and MPICH's mpi_f08 call only PMPI_X. So every language meets the
// same wrappers, and MPI itself converts Fortran's handles and constants.
//
// Each argument of MPI is an integer or a pointer, and Linux's 64-bit calling conventions give each
// a register or a word of the stack. An entry passes those words on without knowing their types, so
// a process with another MPI than the wrappers', or with a stub for one, runs as it would alone.
#pragma once

#include <atomic>
#include <cstdint>

#include "tracer/preload/loaded_object.h"

namespace foretrace::preload {

using Word = uint64_t;
static_assert(sizeof(Word) == sizeof(void*));
using Function = int(...);

// The program's call, while a Fortran binding or a layer runs. Their addresses say nothing of it.
struct OuterCall {
  const char* callee = nullptr;
  const void* return_address = nullptr;
  // From instrumented code. It holds for all the calls that a layer makes of this one.
  const char* label = nullptr;
};
[[gnu::tls_model("initial-exec")]] inline thread_local OuterCall outer_call;

// One name that we define. It needs no constructor, since the program's may run before ours.
class Entry {
 public:
  // `callee` is the standard name in C. `wrapper` takes the return address, the function that it
  // hides, and the arguments. `suits` says whether it understands the MPI of this process.
  constexpr Entry(const char* symbol, const char* callee, Function* wrapper = nullptr,
                  bool (*suits)() = nullptr)
      : symbol_(symbol), callee_(callee), wrapper_(wrapper), suits_(suits) {}

  template <class... Arguments>
  [[gnu::noinline]] int call(const void* return_address, Arguments... arguments) {
    const Route& route = route_from(return_address);
    if (route.is_wrapped) return wrapper_(return_address, route.next, arguments...);
    const Outermost outermost({callee_, return_address});
    return route.next(arguments...);
  }

 private:
  // For the callers in one range of addresses. It is never freed, so it is read without a lock.
  struct Route {
    Function* next;
    bool is_wrapped;
    uintptr_t first;
    uintptr_t bytes;
    std::atomic<uint32_t> unloads;
    Route* older;
  };

  class Outermost {
   public:
    explicit Outermost(const OuterCall& call) {
      if (is_first_) outer_call = call;
    }
    Outermost(const Outermost&) = delete;
    Outermost& operator=(const Outermost&) = delete;
    ~Outermost() {
      if (is_first_) outer_call = {};
    }

   private:
    bool is_first_ = outer_call.callee == nullptr;
  };

  const Route& route_from(const void* caller) {
    const uint32_t now = unloads.load(std::memory_order_relaxed);
    for (Route* route = routes_.load(std::memory_order_acquire); route; route = route->older) {
      if (route->unloads.load(std::memory_order_relaxed) == now &&
          reinterpret_cast<uintptr_t>(caller) - route->first < route->bytes) {
        return *route;
      }
    }
    return find_route(caller);
  }
  const Route& find_route(const void* caller);
  [[nodiscard]] bool is_last_before_mpi(const void* next, const void* caller) const;

  const char* symbol_;
  const char* callee_;
  Function* wrapper_;
  bool (*suits_)();
  std::atomic<Route*> routes_ = nullptr;
};

// Ends the process, as the loader would.
[[noreturn]] void lacks(const char* symbol);

}  // namespace foretrace::preload
