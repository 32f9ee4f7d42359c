// Each letter of the argument is a step: I and F are MPI_Init and MPI_Finalize, S and E begin and
// end a session, and w is five messages and barriers on that session's communicator.
#include "conformance.h"

#ifdef MPI_SESSION_NULL
static MPI_Comm begin(MPI_Session* session) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
  MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  return comm;
}

static void work(MPI_Comm comm) {
  int rank = 0;
  char data[100] = {0};
  MPI_Comm_rank(comm, &rank);
  for (int round = 0; round < 5; ++round) {
    if (rank == 0) MPI_Send(data, 100, MPI_CHAR, 1, 0, comm);
    if (rank == 1) MPI_Recv(data, 100, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
  }
}

int main(int argc, char** argv) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  for (const char* step = argv[argc - 1]; *step != '\0'; ++step) {
    if (*step == 'I') start();
    if (*step == 'F') MPI_Finalize();
    if (*step == 'S') comm = begin(&session);
    if (*step == 'w') work(comm);
    if (*step == 'E') {
      MPI_Comm_free(&comm);
      MPI_Session_finalize(&session);
    }
  }
}
#endif
