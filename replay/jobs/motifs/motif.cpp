// The table of motifs.
#include "replay/jobs/motifs/motif.h"

#include "replay/jobs/motifs/all_ranks.h"
#include "replay/jobs/motifs/files.h"
#include "replay/jobs/motifs/halo.h"
#include "replay/jobs/motifs/incast.h"
#include "replay/jobs/motifs/pairs.h"
#include "replay/jobs/motifs/sweep.h"
#include "replay/jobs/motifs/swfft.h"
#include "replay/jobs/motifs/tealeaf.h"
#include "replay/jobs/motifs/traffic.h"

namespace foretrace {
namespace {

using namespace motifs;

template <class Kind, auto... kOptions>
std::unique_ptr<Motif> make(const Given& given) {
  return std::make_unique<Kind>(given, kOptions...);
}

constexpr const char* kOfCollective = "iterations bytes compute noise";
constexpr auto kKinds = std::to_array<MotifKind>({
    {"PingPong", "iterations bytes peer", make<PingPong>},
    {"Stream", "iterations bytes", make<Streaming>},
    {"Compute", "iterations compute noise", make<AllRanks>},
    {"Barrier", "iterations compute noise", make<AllRanks, Collective::kBarrier>},
    {"Bcast", kOfCollective, make<AllRanks, Collective::kBcast>},
    {"Allreduce", kOfCollective, make<AllRanks, Collective::kAllreduce>},
    {"Allgather", kOfCollective, make<AllRanks, Collective::kAllgather>},
    {"Allgatherv", "iterations bytes compute noise sources",
     make<AllRanks, Collective::kAllgatherv>},
    {"Alltoall", kOfCollective, make<AllRanks, Collective::kAlltoall>},
    {"Halo2D",
     "iterations bytes compute noise pex pey nx ny messagesizex messagesizey periodic shuffled",
     make<Halo, 2>},
    {"Halo3D",
     "iterations bytes compute noise pex pey pez nx ny nz messagesizex messagesizey messagesizez "
     "periodic shuffled",
     make<Halo, 3>},
    {"Sweep3D", "iterations compute noise pex pey nx ny nz kba angleblocks cellbytes",
     make<Sweep3D>},
    {"TeaLeaf", "iterations compute noise pex pey nx ny", make<TeaLeaf>},
    {"SWFFT", "iterations compute noise pex pey pez nx ny nz", make<Swfft>},
    {"Incast", kOfCollective, make<Incast>},
    {"POSIX", "iterations bytes compute noise active read shared", make<Files, false>},
    {"MPIIO", "iterations bytes compute noise active read shared collective", make<Files, true>},
    {"Uniform", "iterations bytes interval window", make<Uniform>},
    {"Transpose", "iterations bytes interval window", make<Transpose>},
    {"Adversarial", "iterations bytes interval window shift", make<Adversarial>},
});

}  // namespace

std::span<const MotifKind> motif_kinds() { return kKinds; }

}  // namespace foretrace
