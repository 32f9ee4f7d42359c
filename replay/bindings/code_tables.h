// What ran: blocks, loops and the mix of operations.
#pragma once

#include "replay/bindings/bindings.h"
#include "replay/memory/profile.h"

namespace foretrace::bindings {

nb::dict block_table(const Profile& profile);
nb::dict loop_table(const Profile& profile);
// Over the whole recording: operations by kind, by libm function and by vector width.
nb::dict mix_of(const Profile& profile);
// One thread's executions by block, and its page faults.
nb::tuple thread_blocks(const Profile& profile, Rank rank, uint32_t thread);

}  // namespace foretrace::bindings
