#include "tracer/pmpi/collectives.h"

#include "tracer/pmpi/control.h"
#include "tracer/pmpi/requests.h"

namespace foretrace::pmpi::collectives {
namespace {

using Kind = Request::Kind;

uint32_t root_code(std::optional<int> root) {
  if (!root) return OTF2_COLLECTIVE_ROOT_NONE;
  if (*root == MPI_ROOT) return OTF2_COLLECTIVE_ROOT_SELF;
  return *root == MPI_PROC_NULL ? OTF2_COLLECTIVE_ROOT_THIS_GROUP : static_cast<uint32_t>(*root);
}

std::optional<uint32_t> as_parent(const Communicator& on) {
  return on.leaves_job ? std::nullopt : std::optional(on.id);
}

void write_creation(Call& call, const Communicator& on, const MPI_Request* request) {
  if (leave_out(call, on, request)) return;
  write(call, OTF2_COLLECTIVE_OP_CREATE_HANDLE, on, {}, {}, request);
}

}  // namespace

bool leave_out(Call& call, const Communicator& on, const MPI_Request* request) {
  if (on.leaves_job) {
    call.leave_job();
  } else if (call.skips()) {
    count_skipped(call, attributes::kSkippedCollectives, on.id);
  } else {
    return false;
  }
  if (request != nullptr) {
    the<Requests>().add(request, {.kind = on.leaves_job ? Kind::kOutsideJob : Kind::kNothing});
  }
  return true;
}

void write(Call& call, OTF2_CollectiveOp operation, const Communicator& on, std::optional<int> root,
           Sizes sizes, const MPI_Request* request) {
  if (request == nullptr) {
    call.before().put<record::MpiCollectiveBegin>();
    call.after(Attribute{attributes::kBlockBytes, sizes.block})
        .put<record::MpiCollectiveEnd>(operation, on.id, root_code(root), sizes.sent,
                                       sizes.received);
    return;
  }
  const uint64_t id = the<Requests>().new_id();
  the<Requests>().add(request, {.kind = Kind::kCollective,
                                .operation = operation,
                                .on = on.id,
                                .peer = root_code(root),
                                .sent = sizes.sent,
                                .received = sizes.received,
                                .block = sizes.block,
                                .id = id});
  call.before().put<record::NonBlockingCollectiveRequest>(id);
}

void created(Call& call, MPI_Comm made, MPI_Comm over) {
  if (made != MPI_COMM_NULL) {
    the<Communicators>().add(made, made,
                             over != MPI_COMM_NULL ? as_parent(communicator(over)) : std::nullopt);
  }
  if (over == MPI_COMM_NULL) over = made;
  if (over != MPI_COMM_NULL) write_creation(call, communicator(over), nullptr);
}

void duplicating(Call& call, MPI_Comm made, MPI_Comm over, const MPI_Request* request) {
  the<Communicators>().add(made, over, as_parent(communicator(over)));
  write_creation(call, communicator(over), request);
}

void freeing(Call& call, const MPI_Comm* comm) {
  if (comm == nullptr || *comm == MPI_COMM_NULL) return;
  const Communicator& on = communicator(*comm);
  if (!on.leaves_job && !call.skips()) {
    write(call, OTF2_COLLECTIVE_OP_DESTROY_HANDLE, on, {}, {}, nullptr);
    call.returns_later();
  }
  the<Communicators>().forget(*comm);
}

}  // namespace foretrace::pmpi::collectives
