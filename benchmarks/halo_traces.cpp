// Writes one 3D halo exchange twice: as OTF2, and as SimGrid's time-independent traces.
//
// In each step a rank computes for 1 ms +- 2 %, swaps 8 KiB with each of its six neighbours on a
// periodic cube, and joins an 8-byte Allreduce.
// Usage: halo_traces FOLDER RANKS_PER_SIDE STEPS
#include <otf2/otf2.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tracer/format/definitions_writer.h"
#include "tracer/format/otf2_output.h"

namespace {

namespace fs = std::filesystem;
namespace otf2 = foretrace::otf2;

constexpr uint64_t kHaloBytes = 8192;
constexpr uint64_t kSumBytes = 8;
constexpr uint32_t kSides = 6;

enum Region : uint8_t { kInit, kIrecv, kIsend, kWaitall, kAllreduce, kFinalize };
constexpr std::array kRegionNames{"MPI_Init",    "MPI_Irecv",     "MPI_Isend",
                                  "MPI_Waitall", "MPI_Allreduce", "MPI_Finalize"};

struct Cube {
  uint32_t side;

  [[nodiscard]] uint32_t ranks() const { return side * side * side; }
  // Faces 2d and 2d + 1 are opposite each other.
  [[nodiscard]] uint32_t neighbour(uint32_t rank, uint32_t face) const {
    const uint32_t stride = std::array{1U, side, side * side}.at(face / 2);
    const uint32_t at = rank / stride % side;
    return rank - at * stride + (at + (face % 2 == 0 ? 1 : side - 1)) % side * stride;
  }
};

// Only compute takes time in the OTF2 events. SimGrid's hosts do one flop a nanosecond.
uint64_t write_rank(const Cube& cube, uint32_t rank, uint32_t steps, OTF2_EvtWriter* events,
                    std::ostream& text) {
  std::mt19937_64 jitter(rank);
  uint64_t now_ns = 0;
  const auto call = [&](Region region, const auto& records) {
    OTF2_EvtWriter_Enter(events, nullptr, now_ns, region);
    records();
    OTF2_EvtWriter_Leave(events, nullptr, now_ns, region);
  };
  call(kInit, [&] { text << rank << " init\n"; });
  for (uint32_t step = 0; step < steps; ++step) {
    const uint64_t compute_ns = 980'000 + jitter() % 40'001;
    now_ns += compute_ns;
    text << rank << " compute " << compute_ns << '\n';
    for (uint32_t face = 0; face < kSides; ++face) {
      call(kIrecv, [&] { OTF2_EvtWriter_MpiIrecvRequest(events, nullptr, now_ns, face); });
      text << rank << " irecv " << cube.neighbour(rank, face) << ' ' << (face ^ 1) << ' '
           << kHaloBytes << '\n';
    }
    for (uint32_t face = 0; face < kSides; ++face) {
      const uint32_t peer = cube.neighbour(rank, face);
      call(kIsend, [&] {
        OTF2_EvtWriter_MpiIsend(events, nullptr, now_ns, peer, 0, face, kHaloBytes, kSides + face);
      });
      text << rank << " isend " << peer << ' ' << face << ' ' << kHaloBytes << '\n';
    }
    call(kWaitall, [&] {
      for (uint32_t face = 0; face < kSides; ++face) {
        OTF2_EvtWriter_MpiIrecv(events, nullptr, now_ns, cube.neighbour(rank, face), 0, face ^ 1,
                                kHaloBytes, face);
        OTF2_EvtWriter_MpiIsendComplete(events, nullptr, now_ns, kSides + face);
      }
    });
    call(kAllreduce, [&] {
      const uint64_t bytes = kSumBytes * cube.ranks();
      OTF2_EvtWriter_MpiCollectiveBegin(events, nullptr, now_ns);
      OTF2_EvtWriter_MpiCollectiveEnd(events, nullptr, now_ns, OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                      OTF2_COLLECTIVE_ROOT_NONE, bytes, bytes);
    });
    text << rank << " waitall\n" << rank << " allreduce " << kSumBytes << " 0\n";
  }
  call(kFinalize, [&] { text << rank << " finalize\n"; });
  uint64_t count = 0;
  OTF2_EvtWriter_GetNumberOfEvents(events, &count);
  return count;
}

void write_traces(const fs::path& folder, Cube cube, uint32_t steps) {
  const fs::path scratch = folder / "events";
  OTF2_Archive* archive = otf2::create_archive(scratch, OTF2_CHUNK_SIZE_MIN);
  otf2::check(OTF2_Archive_OpenEvtFiles(archive), "cannot write the events");
  foretrace::DefinitionsWriter definitions(folder / "otf2", "halo_traces", cube.ranks());
  definitions.clock(1'000'000'000, 0, steps * uint64_t{1'020'000});
  for (const char* name : kRegionNames) definitions.region(name, OTF2_REGION_ROLE_FUNCTION);
  const uint32_t node = definitions.node("node");
  fs::create_directories(folder / "simgrid");
  std::ofstream list(folder / "simgrid.txt");

  for (uint32_t rank = 0; rank < cube.ranks(); ++rank) {
    const std::string name = std::to_string(rank);
    std::ofstream text(folder / "simgrid" / name);
    list << "simgrid/" << name << '\n';
    OTF2_EvtWriter* events = OTF2_Archive_GetEvtWriter(archive, rank);
    const uint64_t count = write_rank(cube, rank, steps, events, text);
    otf2::check(OTF2_Archive_CloseEvtWriter(archive, events), "cannot write the events");
    fs::rename(scratch / "traces" / (name + ".evt"), folder / "otf2" / "traces" / (name + ".evt"));
    definitions.location(rank, "Master thread", count, definitions.process(name, node));
    definitions.mappings(rank, {{{}, {}, {0}}}, {});
  }
  std::vector<uint64_t> world(cube.ranks());
  std::iota(world.begin(), world.end(), 0);
  definitions.world(world);
  definitions.communicator("MPI_COMM_WORLD", definitions.group(world), {}, {});
  definitions.close();
  OTF2_Archive_Close(archive);
  fs::remove_all(scratch);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 4) foretrace::fail("usage: halo_traces FOLDER RANKS_PER_SIDE STEPS");
    write_traces(argv[1], {static_cast<uint32_t>(std::stoul(argv[2]))}, std::stoul(argv[3]));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
