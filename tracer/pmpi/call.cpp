#include "tracer/pmpi/call.h"

#include <algorithm>

#include "tracer/format/json_text.h"
#include "tracer/pmpi/call_site.h"
#include "tracer/runtime/clock.h"

namespace foretrace::pmpi {
namespace {

using Kind = Request::Kind;
using runtime::now_ns;
using runtime::Process;

// Never destroyed: a program may call MPI from its own exit handlers.
Requests& requests() {
  static auto* const outstanding = new Requests;
  return *outstanding;
}

uint32_t root_code(std::optional<int> root) {
  if (!root) return OTF2_COLLECTIVE_ROOT_NONE;
  if (*root == MPI_ROOT) return OTF2_COLLECTIVE_ROOT_SELF;
  return *root == MPI_PROC_NULL ? OTF2_COLLECTIVE_ROOT_THIS_GROUP : static_cast<uint32_t>(*root);
}

}  // namespace

Call::Call(Region& region, const void* return_address) : region_(region) {
  Process* process = Process::started();
  if (runtime::inside || process == nullptr || !process->part().active()) return;
  entered_ns_ = now_ns();
  runtime::inside = true;
  runtime::Part& part = process->part();
  thread_ = &process->this_thread();
  if (!thread_->stream) process->make_stream(*thread_);

  const runtime::CallSite& site = call_site(*thread_, part, region.name, return_address);
  if (thread_->memory) {
    thread_->memory->cut(site.name);
    if (thread_->stream == 0) process->next_interval();
  }
  if (!thread_->events || thread_->events_taken.exchange(true, std::memory_order_acquire)) return;
  events_ = thread_->events.get();
  std::call_once(region.defined, [&] {
    region.id = part.define(runtime::Definition::kRegion,
                            concat(R"("region":)", json_string(region.name), R"(,"role":)",
                                   static_cast<int>(region.role)));
  });
  events_->attach(attributes::kCallSite, {.stringRef = site.string});
  events_->write(OTF2_EvtWriter_Enter, entered_ns_, region.id);
}

Call::~Call() {
  if (events_ != nullptr) {
    events_->write(OTF2_EvtWriter_Leave, now_ns(), region_.id);
    thread_->events_taken.store(false, std::memory_order_release);
  }
  if (thread_ != nullptr) runtime::inside = false;
}

Communicators& Call::communicators() {
  static auto* const known = new Communicators(Process::started()->part());
  return *known;
}

void Call::initialised() {
  if (Process::started() != nullptr) communicators();
}

void Call::finalised() {
  if (Process* process = Process::started()) {
    runtime::inside = true;
    process->part().log(R"("finalized":true)");
    process->finish_events();
    runtime::inside = false;
  }
}

uint64_t Call::returned_ns() {
  if (returned_ns_ == 0) returned_ns_ = now_ns();
  return returned_ns_;
}

void Call::need_status(MPI_Status*& status) {
  if (status == MPI_STATUS_IGNORE) status = &status_;
}

void Call::need_statuses(MPI_Status*& statuses, int count) {
  if (statuses != MPI_STATUSES_IGNORE || count <= 0) return;
  statuses_.resize(static_cast<size_t>(count));
  statuses = statuses_.data();
}

Request Call::describe_send(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  if (peer == MPI_PROC_NULL) return {};
  return {Kind::kSend,
          communicators().find(comm).id,
          static_cast<uint32_t>(peer),
          static_cast<uint32_t>(tag),
          {bytes(count, type)}};
}

Request Call::describe_receive(int peer, MPI_Comm comm) {
  if (peer == MPI_PROC_NULL) return {};
  return {Kind::kReceive, communicators().find(comm).id};
}

void Call::send(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  const Request send = describe_send(count, type, peer, tag, comm);
  if (send.kind == Kind::kNothing) return;
  events_->write(OTF2_EvtWriter_MpiSend, entered_ns_, send.peer, send.communicator, send.tag,
                 send.sizes.sent);
}

void Call::write_receive(const MPI_Status& status, uint32_t communicator) {
  if (status.MPI_SOURCE == MPI_PROC_NULL) return;
  events_->write(OTF2_EvtWriter_MpiRecv, returned_ns(), status.MPI_SOURCE, communicator,
                 status.MPI_TAG, received_bytes(status));
}

void Call::receive(const MPI_Status& status, MPI_Comm comm) {
  write_receive(status, communicators().find(comm).id);
}

void Call::write_start(const Request& request) {
  if (request.kind == Kind::kSend) {
    if (request.mode != SendMode::kStandard) {
      events_->attach(attributes::kSendMode, {.uint8 = static_cast<uint8_t>(request.mode)});
    }
    events_->write(OTF2_EvtWriter_MpiIsend, entered_ns_, request.peer, request.communicator,
                   request.tag, request.sizes.sent, request.id);
  } else if (request.kind == Kind::kReceive) {
    events_->write(OTF2_EvtWriter_MpiIrecvRequest, entered_ns_, request.id);
  } else if (request.kind == Kind::kCollective) {
    events_->write(OTF2_EvtWriter_NonBlockingCollectiveRequest, entered_ns_, request.id);
  }
}

void Call::post(const MPI_Request* variable, Request request) {
  request.id = requests().add(variable, request);
  write_start(request);
}

void Call::isend(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                 const MPI_Request* request) {
  post(request, describe_send(count, type, peer, tag, comm));
}

void Call::irecv(int peer, MPI_Comm comm, const MPI_Request* request) {
  post(request, describe_receive(peer, comm));
}

void Call::send_init(int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                     const MPI_Request* request, SendMode mode) {
  Request send = describe_send(count, type, peer, tag, comm);
  send.mode = mode;
  requests().add_persistent(request, send);
}

void Call::recv_init(int peer, MPI_Comm comm, const MPI_Request* request) {
  requests().add_persistent(request, describe_receive(peer, comm));
}

void Call::start(const MPI_Request* variables, int count) {
  for (int index = 0; index < count; ++index) {
    if (const auto request = requests().start(variables + index)) write_start(*request);
  }
}

void Call::free_request(const MPI_Request* request) { requests().forget(request); }

void Call::probed(MPI_Message message, MPI_Comm comm) {
  requests().add_message(message, communicators().find(comm).id);
}

void Call::take_message(MPI_Message message) {
  message_communicator_ = requests().take_message(message);
}

void Call::mrecv(const MPI_Status& status) {
  if (message_communicator_) write_receive(status, *message_communicator_);
}

void Call::imrecv(const MPI_Request* request) {
  post(request,
       message_communicator_ ? Request{Kind::kReceive, *message_communicator_} : Request{});
}

void Call::watch(const MPI_Request* variables, int count) {
  watched_ = variables;
  if (variables != nullptr) handles_.assign(variables, variables + std::max(count, 0));
}

void Call::completed(int index, const MPI_Status& status) {
  if (index == MPI_UNDEFINED) return;
  const auto request = requests().complete(handles_[static_cast<size_t>(index)], watched_ + index);
  if (!request || request->kind == Kind::kNothing) return;
  int cancelled = 0;
  if (request->kind != Kind::kCollective) PMPI_Test_cancelled(&status, &cancelled);
  if (cancelled != 0) {
    events_->write(OTF2_EvtWriter_MpiRequestCancelled, returned_ns(), request->id);
  } else if (request->kind == Kind::kSend) {
    events_->write(OTF2_EvtWriter_MpiIsendComplete, returned_ns(), request->id);
  } else if (request->kind == Kind::kReceive) {
    events_->write(OTF2_EvtWriter_MpiIrecv, returned_ns(), status.MPI_SOURCE, request->communicator,
                   status.MPI_TAG, received_bytes(status), request->id);
  } else {
    events_->attach(attributes::kBlockBytes, {.uint64 = request->sizes.block});
    events_->write(OTF2_EvtWriter_NonBlockingCollectiveComplete, returned_ns(), request->operation,
                   request->communicator, request->peer, request->sizes.sent,
                   request->sizes.received, request->id);
  }
}

void Call::completed(int count, const int* indices, const MPI_Status* statuses) {
  if (count == MPI_UNDEFINED) return;
  for (int nth = 0; nth < count; ++nth) {
    completed(indices != nullptr ? indices[nth] : nth, statuses[nth]);
  }
}

void Call::record_collective(OTF2_CollectiveOp operation, const Communicator& on,
                             std::optional<int> root, Sizes sizes, const MPI_Request* request) {
  if (request != nullptr) {
    post(request, {Kind::kCollective, on.id, root_code(root), 0, sizes, operation});
    return;
  }
  events_->write(OTF2_EvtWriter_MpiCollectiveBegin, entered_ns_);
  events_->attach(attributes::kBlockBytes, {.uint64 = sizes.block});
  events_->write(OTF2_EvtWriter_MpiCollectiveEnd, returned_ns(), operation, on.id, root_code(root),
                 sizes.sent, sizes.received);
}

void Call::created(MPI_Comm made, MPI_Comm over) {
  if (over == MPI_COMM_NULL) {
    if (made == MPI_COMM_NULL) return;
    communicators().add(made, made, std::nullopt);
    over = made;
  } else {
    communicators().add(made, made, communicators().find(over).id);
  }
  record_collective(OTF2_COLLECTIVE_OP_CREATE_HANDLE, communicators().find(over), {}, {}, nullptr);
}

void Call::duplicating(MPI_Comm made, MPI_Comm over, const MPI_Request* request) {
  const Communicator parent = communicators().find(over);
  communicators().add(made, over, parent.id);
  record_collective(OTF2_COLLECTIVE_OP_CREATE_HANDLE, parent, {}, {}, request);
}

void Call::freeing(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return;
  record_collective(OTF2_COLLECTIVE_OP_DESTROY_HANDLE, communicators().find(comm), {}, {}, nullptr);
  communicators().forget(comm);
}

}  // namespace foretrace::pmpi
