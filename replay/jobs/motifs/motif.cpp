// The built-in motifs.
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

constexpr const char* kOfCollective = "iterations bytes compute noise interruption every";
const Registration<MotifKind> kMotifs{
    {"PingPong", "iterations bytes peer", make_motif<PingPong>},
    {"Stream", "iterations bytes", make_motif<BackToBack>},
    {"Compute", "iterations compute noise interruption every", make_motif<AllRanks>},
    {"Barrier", "iterations compute noise interruption every",
     make_motif<AllRanks, Collective::kBarrier>},
    {"Bcast", kOfCollective, make_motif<AllRanks, Collective::kBcast>},
    {"Reduce", kOfCollective, make_motif<AllRanks, Collective::kReduce>},
    {"Gather", kOfCollective, make_motif<AllRanks, Collective::kGather>},
    {"Scatter", kOfCollective, make_motif<AllRanks, Collective::kScatter>},
    {"Allreduce", kOfCollective, make_motif<AllRanks, Collective::kAllreduce>},
    {"Allgather", kOfCollective, make_motif<AllRanks, Collective::kAllgather>},
    {"Allgatherv", "iterations bytes compute noise interruption every sources",
     make_motif<AllRanks, Collective::kAllgatherv>},
    {"Alltoall", kOfCollective, make_motif<AllRanks, Collective::kAlltoall>},
    {"Alltoallv", kOfCollective, make_motif<AllRanks, Collective::kAlltoallv>},
    {"Halo2D",
     "iterations bytes compute noise interruption every pex pey nx ny messagesizex messagesizey "
     "periodic shuffled",
     make_motif<Halo, 2>},
    {"Halo3D",
     "iterations bytes compute noise interruption every pex pey pez nx ny nz messagesizex "
     "messagesizey messagesizez "
     "periodic shuffled",
     make_motif<Halo, 3>},
    {"Sweep3D",
     "iterations compute noise interruption every pex pey nx ny nz kba angleblocks cellbytes",
     make_motif<Sweep3D>},
    {"TeaLeaf", "iterations compute noise interruption every pex pey nx ny", make_motif<TeaLeaf>},
    {"SWFFT", "iterations compute noise interruption every pex pey pez nx ny nz",
     make_motif<Swfft>},
    {"Incast", kOfCollective, make_motif<Incast>},
    {"POSIX", "iterations bytes compute noise interruption every active read shared",
     make_motif<Files, false>},
    {"MPIIO", "iterations bytes compute noise interruption every active read shared collective",
     make_motif<Files, true>},
    {"Uniform", "iterations bytes interval window", make_motif<Uniform>},
    {"Transpose", "iterations bytes interval window", make_motif<Transpose>},
    {"Adversarial", "iterations bytes interval window shift", make_motif<Adversarial>},
};

}  // namespace
}  // namespace foretrace
