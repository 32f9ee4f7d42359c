#include "tracer/pmpi/world.h"

namespace foretrace::pmpi {

void World::set_initialised(bool is_initialised) {
  const std::scoped_lock lock(mutex_);
  is_initialised_ = is_initialised;
}

#ifdef MPI_SESSION_NULL
void World::add(MPI_Session session) {
  const std::scoped_lock lock(mutex_);
  sessions_.push_back(session);
}

void World::remove(MPI_Session session) {
  const std::scoped_lock lock(mutex_);
  std::erase(sessions_, session);
}
#endif

bool World::is_open() {
  const std::scoped_lock lock(mutex_);
#ifdef MPI_SESSION_NULL
  if (!sessions_.empty()) return true;
#endif
  return is_initialised_;
}

MPI_Group World::group() {
  const std::scoped_lock lock(mutex_);
  MPI_Group group = MPI_GROUP_NULL;
#ifdef MPI_SESSION_NULL
  if (!is_initialised_ && !sessions_.empty()) {
    PMPI_Group_from_session_pset(sessions_.front(), "mpi://WORLD", &group);
    return group;
  }
#endif
  PMPI_Comm_group(MPI_COMM_WORLD, &group);
  return group;
}

}  // namespace foretrace::pmpi
