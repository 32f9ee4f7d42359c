// One MPI call of the program, from Enter to Leave, and the records that go between the two.
#pragma once

#include <mpi.h>
#include <otf2/otf2.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "tracer/pmpi/communicators.h"
#include "tracer/pmpi/requests.h"
#include "tracer/pmpi/sizes.h"
#include "tracer/runtime/process.h"

namespace foretrace::pmpi {

using attributes::SendMode;

struct Region {
  const char* name;
  OTF2_RegionRole role;
  std::once_flag defined{};
  uint32_t id = 0;
};

// Records are written after the real call has succeeded, because only then are its arguments known
// to be valid. Those that Score-P writes beforehand get the time of Enter.
class Call {
 public:
  Call(Region& region, const void* return_address);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // False when the call only has to be passed on: no events are wanted, or MPI called itself.
  [[nodiscard]] bool records() const { return events_ != nullptr; }

  static void initialised();
  static void finalised();

  // Substitutes for MPI_STATUS(ES)_IGNORE, since the sender and the size come from the status.
  void need_status(MPI_Status*& status);
  void need_statuses(MPI_Status*& statuses, int count);

  void send(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm);
  void receive(const MPI_Status& status, MPI_Comm comm);
  void isend(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
             const MPI_Request* request);
  void irecv(int peer, MPI_Comm comm, const MPI_Request* request);
  static void send_init(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                        const MPI_Request* request, SendMode mode);
  static void recv_init(int peer, MPI_Comm comm, const MPI_Request* request);
  void start(const MPI_Request* variables, int count);
  static void free_request(const MPI_Request* request);

  static void probed(MPI_Message message, MPI_Comm comm);
  void take_message(MPI_Message message);
  void mrecv(const MPI_Status& status);
  void imrecv(const MPI_Request* request);

  // Completion overwrites the handles, so they are copied first.
  void watch(const MPI_Request* variables, int count);
  void completed(int index, const MPI_Status& status);
  // `indices` null means the first `count`.
  void completed(int count, const int* indices, const MPI_Status* statuses);

  // `rule` gives the sizes from SizeRules. `request` is null for a blocking collective.
  template <class Rule>
  void collective(OTF2_CollectiveOp operation, MPI_Comm comm, std::optional<int> root,
                  const MPI_Request* request, const Rule& rule) {
    const Communicator on = communicators().find(comm);
    // The rules do not hold between two groups; replay reports such a collective as unmodelled.
    record_collective(operation, on, root,
                      on.is_inter ? Sizes{} : rule(SizeRules(on.rank, on.ranks)), request);
  }

  // `made` came from a collective on `over`, or among its own members if `over` is null.
  void created(MPI_Comm made, MPI_Comm over);
  void duplicating(MPI_Comm made, MPI_Comm over, const MPI_Request* request);
  void freeing(MPI_Comm comm);

 private:
  static Communicators& communicators();
  static Request describe_send(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm);
  static Request describe_receive(int peer, MPI_Comm comm);
  void post(const MPI_Request* variable, Request request);
  void write_start(const Request& request);
  void write_receive(const MPI_Status& status, uint32_t communicator);
  void record_collective(OTF2_CollectiveOp operation, const Communicator& on,
                         std::optional<int> root, Sizes sizes, const MPI_Request* request);
  uint64_t returned_ns();

  const Region& region_;
  runtime::Thread* thread_ = nullptr;
  runtime::EventWriter* events_ = nullptr;
  uint64_t entered_ns_ = 0;
  uint64_t returned_ns_ = 0;
  MPI_Status status_{};
  std::vector<MPI_Status> statuses_;
  const MPI_Request* watched_ = nullptr;
  std::vector<MPI_Request> handles_;
  std::optional<uint32_t> message_communicator_;
};

}  // namespace foretrace::pmpi
