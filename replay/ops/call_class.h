// What an MPI function is to the replay, by name: traces' own region roles do not suffice.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "replay/ops/op.h"

namespace foretrace {

struct CallClass {
  enum class Kind : uint8_t {
    kCompute,  // user code, and MPI calls that neither move data nor wait
    kInit,
    kFinalize,
    kMessages,    // rightly has no record when the peer or the request is null
    kFree,        // takes no time of its own, as a probe whose receive does its waiting
    kPoll,        // has no record when it finds nothing
    kRecorded,    // unmodelled unless it has a record
    kOptional,    // kRecorded, but kMessages where the recorder is known to leave nothing out
    kFile,        // keeps its measured time
    kUnmodelled,  // whatever its records say
  };
  // What the records alone do not show.
  enum class Detail : uint8_t {
    kNone,
    kNeighbourhood,
    kAny,
    kAll,
    kPost,
    kStart,
    kComplete,
    kWait
  };

  Kind kind = Kind::kCompute;
  SendMode mode = SendMode::kStandard;
  Detail detail = Detail::kNone;
  BufferStep buffer = BufferStep::kNone;
};

// "MPI_Send", "mpi_send_" and "MPI_Send_c" all give "send". Not MPI's gives "".
std::string bare_name(std::string_view function);
// By its bare name, among those that a program can call.
std::optional<Collective> collective_named(std::string_view name);
CallClass classify(std::string_view function);

}  // namespace foretrace
