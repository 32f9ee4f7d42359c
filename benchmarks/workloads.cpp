// Writes a workload twice: as OTF2, and as SimGrid's time-independent traces. All compute varies by
// up to 2 %, at random.
//
// halo       In each step a rank computes for 1 ms, swaps 8 KiB with each of its six neighbours
//            on a periodic cube, and joins an 8-byte Allreduce.
// wavefront  On a square, a rank receives from two sides, computes for 100 us, and sends 4 KiB to
//            each of the other two. Every 16 steps the wave starts from the next corner.
// alltoall   In each step a rank computes for 1 ms, and swaps 8 KiB with each other rank of its
//            group of up to 256, pair by pair.
//
// Usage: workloads FOLDER NAME RANKS STEPS
#include <otf2/otf2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tracer/format/definitions_writer.h"
#include "tracer/format/otf2_output.h"

namespace {

namespace fs = std::filesystem;
namespace otf2 = foretrace::otf2;

enum Region : uint8_t { kInit, kIrecv, kIsend, kRecv, kSend, kWaitall, kAllreduce, kFinalize };
constexpr std::array kRegionNames{"MPI_Init", "MPI_Irecv",   "MPI_Isend",     "MPI_Recv",
                                  "MPI_Send", "MPI_Waitall", "MPI_Allreduce", "MPI_Finalize"};
constexpr uint64_t kLongestStepNs = 1'020'000;

// Only compute takes time in the OTF2 events. SimGrid's hosts do one flop a nanosecond.
class Rank {
 public:
  struct Peer {
    uint32_t rank;
    uint32_t tag;
  };

  Rank(uint32_t own, uint32_t all, OTF2_EvtWriter* events, std::ostream& text)
      : self(own), ranks(all), events_(events), text_(text), jitter_(own) {}

  void bare(Region region, const char* action) {
    call(region, [&] { line(action); });
  }
  void compute(uint64_t mean_ns) {
    const uint64_t nanoseconds = mean_ns - mean_ns / 50 + jitter_() % (mean_ns / 25 + 1);
    now_ns_ += nanoseconds;
    line("compute", nanoseconds);
  }
  void receive(uint32_t from, uint64_t bytes) {
    call(kRecv, [&] { OTF2_EvtWriter_MpiRecv(events_, nullptr, now_ns_, from, 0, 0, bytes); });
    line("recv", from, 0, bytes);
  }
  void send(uint32_t to, uint64_t bytes) {
    call(kSend, [&] { OTF2_EvtWriter_MpiSend(events_, nullptr, now_ns_, to, 0, 0, bytes); });
    line("send", to, 0, bytes);
  }

  // With as many of each.
  void swap(const std::vector<Peer>& from, const std::vector<Peer>& to, uint64_t bytes) {
    const size_t count = from.size();
    for (size_t nth = 0; nth < count; ++nth) {
      call(kIrecv, [&] { OTF2_EvtWriter_MpiIrecvRequest(events_, nullptr, now_ns_, nth); });
      line("irecv", from[nth].rank, from[nth].tag, bytes);
    }
    for (size_t nth = 0; nth < count; ++nth) {
      const Peer peer = to[nth];
      call(kIsend, [&] {
        OTF2_EvtWriter_MpiIsend(events_, nullptr, now_ns_, peer.rank, 0, peer.tag, bytes,
                                count + nth);
      });
      line("isend", peer.rank, peer.tag, bytes);
    }
    call(kWaitall, [&] {
      for (size_t nth = 0; nth < count; ++nth) {
        OTF2_EvtWriter_MpiIrecv(events_, nullptr, now_ns_, from[nth].rank, 0, from[nth].tag, bytes,
                                nth);
        OTF2_EvtWriter_MpiIsendComplete(events_, nullptr, now_ns_, count + nth);
      }
    });
    line("waitall");
  }

  void allreduce(uint64_t bytes) {
    call(kAllreduce, [&] {
      OTF2_EvtWriter_MpiCollectiveBegin(events_, nullptr, now_ns_);
      OTF2_EvtWriter_MpiCollectiveEnd(events_, nullptr, now_ns_, OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                      OTF2_COLLECTIVE_ROOT_NONE, bytes * ranks, bytes * ranks);
    });
    line("allreduce", bytes, 0);
  }

  const uint32_t self;
  const uint32_t ranks;

 private:
  void call(Region region, const auto& records) {
    OTF2_EvtWriter_Enter(events_, nullptr, now_ns_, region);
    records();
    OTF2_EvtWriter_Leave(events_, nullptr, now_ns_, region);
  }
  void line(const char* action, auto... arguments) {
    text_ << self << ' ' << action;
    ((text_ << ' ' << arguments), ...);
    text_ << '\n';
  }

  OTF2_EvtWriter* events_;
  std::ostream& text_;
  std::mt19937_64 jitter_;
  uint64_t now_ns_ = 0;
};

// Faces 2d and 2d + 1 are opposite each other.
void halo(Rank& rank, uint32_t /*step*/) {
  const auto side = static_cast<uint32_t>(std::lround(std::cbrt(rank.ranks)));
  std::vector<Rank::Peer> from;
  std::vector<Rank::Peer> to;
  for (uint32_t face = 0; face < 6; ++face) {
    const uint32_t stride = std::array{1U, side, side * side}.at(face / 2);
    const uint32_t at = rank.self / stride % side;
    const uint32_t there = (at + (face % 2 == 0 ? 1 : side - 1)) % side;
    const uint32_t peer = rank.self - at * stride + there * stride;
    from.push_back({peer, face ^ 1});
    to.push_back({peer, face});
  }
  rank.compute(1'000'000);
  rank.swap(from, to, 8192);
  rank.allreduce(8);
}

void wavefront(Rank& rank, uint32_t step) {
  constexpr uint64_t kBytes = 4096;
  const auto side = static_cast<uint32_t>(std::lround(std::sqrt(rank.ranks)));
  const uint32_t corner = step / 16;
  const auto each_neighbour = [&](bool downstream, const auto& visit) {
    for (const uint32_t axis : {0U, 1U}) {
      const uint32_t stride = axis == 0 ? 1 : side;
      const bool upwards = ((corner >> axis) % 2 == 0) == downstream;
      if (rank.self / stride % side == (upwards ? side - 1 : 0)) continue;
      visit(upwards ? rank.self + stride : rank.self - stride);
    }
  };
  each_neighbour(false, [&](uint32_t from) { rank.receive(from, kBytes); });
  rank.compute(100'000);
  each_neighbour(true, [&](uint32_t to) { rank.send(to, kBytes); });
}

void alltoall(Rank& rank, uint32_t /*step*/) {
  const uint32_t group = std::min(rank.ranks, 256U);
  const uint32_t first = rank.self / group * group;
  rank.compute(1'000'000);
  for (uint32_t apart = 1; apart < group; ++apart) {
    rank.swap({{first + (rank.self + group - apart) % group, 0}},
              {{first + (rank.self + apart) % group, 0}}, 8192);
  }
}

using Workload = void (*)(Rank& rank, uint32_t step);

void write_traces(const fs::path& folder, Workload workload, uint32_t ranks, uint32_t steps) {
  const fs::path scratch = folder / "events";
  OTF2_Archive* archive = otf2::create_archive(scratch, OTF2_CHUNK_SIZE_MIN);
  otf2::check(OTF2_Archive_OpenEvtFiles(archive), "cannot write the events");
  foretrace::DefinitionsWriter definitions(folder / "otf2", "workloads", ranks);
  definitions.clock(1'000'000'000, 0, steps * kLongestStepNs);
  for (const char* name : kRegionNames) definitions.region(name, OTF2_REGION_ROLE_FUNCTION);
  const uint32_t node = definitions.node("node");
  fs::create_directories(folder / "simgrid");
  std::ofstream list(folder / "simgrid.txt");

  for (uint32_t rank = 0; rank < ranks; ++rank) {
    const std::string name = std::to_string(rank);
    std::ofstream text(folder / "simgrid" / name);
    list << "simgrid/" << name << '\n';
    OTF2_EvtWriter* events = OTF2_Archive_GetEvtWriter(archive, rank);
    Rank writer(rank, ranks, events, text);
    writer.bare(kInit, "init");
    for (uint32_t step = 0; step < steps; ++step) workload(writer, step);
    writer.bare(kFinalize, "finalize");
    uint64_t count = 0;
    OTF2_EvtWriter_GetNumberOfEvents(events, &count);
    otf2::check(OTF2_Archive_CloseEvtWriter(archive, events), "cannot write the events");
    fs::rename(scratch / "traces" / (name + ".evt"), folder / "otf2" / "traces" / (name + ".evt"));
    definitions.location(rank, "Master thread", count, definitions.process(name, node));
    definitions.mappings(rank, {{{}, {}, {0}}}, {});
  }
  std::vector<uint64_t> world(ranks);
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
    if (argc != 5) foretrace::fail("usage: workloads FOLDER NAME RANKS STEPS");
    const std::map<std::string, Workload> workloads{
        {"halo", halo}, {"wavefront", wavefront}, {"alltoall", alltoall}};
    write_traces(argv[1], workloads.at(argv[2]), std::stoul(argv[3]), std::stoul(argv[4]));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
