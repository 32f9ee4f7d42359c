// Notes when a rank leaves MPI_Init and enters MPI_Finalize. No other call passes through here, so
// the run is as fast as it is on its own. It needs no mpi.h, and so serves every MPI.
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>

#include "base/error.h"
#include "tracer/format/crowding.h"
#include "tracer/pmpi/interpose.h"

namespace {

using foretrace::pmpi::hidden;

long long now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Start {
  foretrace::host::Crowding crowding;
  long long time_ns = now_ns();
};

std::optional<Start> start;

int started(int result) {
  start.emplace();
  return result;
}

}  // namespace

extern "C" {

int PMPI_Init(int* argc, char*** argv) {
  return started(hidden<decltype(PMPI_Init)>("PMPI_Init", __builtin_return_address(0))(argc, argv));
}

int PMPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return started(hidden<decltype(PMPI_Init_thread)>(
      "PMPI_Init_thread", __builtin_return_address(0))(argc, argv, required, provided));
}

int PMPI_Finalize() {
  const long long end_ns = now_ns();
  const char* folder = std::getenv("FORETRACE_STOPWATCH");
  if (start && folder != nullptr) {
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    std::ofstream(std::string(folder) + "/" + host.data() + "-" + std::to_string(getpid()))
        << foretrace::concat(start->time_ns, ' ', end_ns, ' ', start->crowding.share(), '\n');
  }
  return hidden<decltype(PMPI_Finalize)>("PMPI_Finalize", __builtin_return_address(0))();
}

[[gnu::alias("PMPI_Init")]] decltype(PMPI_Init) MPI_Init;
[[gnu::alias("PMPI_Init_thread")]] decltype(PMPI_Init_thread) MPI_Init_thread;
[[gnu::alias("PMPI_Finalize")]] decltype(PMPI_Finalize) MPI_Finalize;

}  // extern "C"
