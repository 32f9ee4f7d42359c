// Allgather by multicast trees, and by the hierarchical network coding of Shalaby, Fujiwara and
// Koibuchi. Empty blocks are not sent, which makes an Allgatherv their many-to-all.
//
// Coded, in groups of M ranks: each block goes to the rest of its group. One rank of each group
// forms the M - 1 values d[i] XOR d[i + 1]. These coding nodes exchange them, and pass them on
// inside their groups. Each rank also sends its block to its own place in every other group, as the
// key that decodes the rest. A group with an empty block lacks a key, so it sends none, and its
// first block goes with its coded values.
//
// Left out: coding again inside the groups.
#pragma once

#include "replay/mpi/collectives/schedule.h"

namespace foretrace::collectives {

extern const Schedule kTreeAllgather;
extern const Schedule kCodedAllgather;

}  // namespace foretrace::collectives
