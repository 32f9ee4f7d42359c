#include "tracer/pmpi/messages.h"

#include "tracer/pmpi/bytes.h"
#include "tracer/pmpi/communicators.h"
#include "tracer/pmpi/control.h"

namespace foretrace::pmpi::messages {
namespace {

using Kind = Request::Kind;
using Matched = Handles<MPI_Message, Request>;

void write_start(Call& call, const Request& message) {
  if (message.kind == Kind::kOutsideJob) {
    call.leave_job();
  } else if (message.kind == Kind::kReceive && !call.skips()) {
    call.before().put<record::MpiIrecvRequest>(message.id);
  } else if (message.kind == Kind::kSend && call.skips()) {
    count_skipped(call, attributes::kSkippedSends, message.on, message.peer, message.tag);
  } else if (message.kind == Kind::kSend) {
    const Attribute mode{attributes::kSendMode, static_cast<uint8_t>(message.mode)};
    (message.mode == SendMode::kStandard ? call.before() : call.before(mode))
        .put<record::MpiIsend>(message.peer, message.on, message.tag, message.sent, message.id);
  }
}

}  // namespace

Request outgoing(MPI_Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
  if (peer == MPI_PROC_NULL) return {};
  const Communicator& on = communicator(comm);
  return {.kind = on.leaves_job ? Kind::kOutsideJob : Kind::kSend,
          .on = on.id,
          .peer = static_cast<uint32_t>(peer),
          .tag = static_cast<uint32_t>(tag),
          .sent = bytes(count, type)};
}

Request incoming(int peer, MPI_Comm comm) {
  if (peer == MPI_PROC_NULL) return {};
  const Communicator& on = communicator(comm);
  return {.kind = on.leaves_job ? Kind::kOutsideJob : Kind::kReceive, .on = on.id};
}

void send(Call& call, const Request& message) {
  if (message.kind == Kind::kSend && !call.skips()) {
    call.before().put<record::MpiSend>(message.peer, message.on, message.tag, message.sent);
  } else {
    write_start(call, message);
  }
}

void receive(Call& call, const Request& message, const MPI_Status& status) {
  if (message.kind == Kind::kOutsideJob) call.leave_job();
  if (message.kind != Kind::kReceive) return;
  if (call.skips()) {
    count_skipped(call, attributes::kSkippedReceives, message.on, status.MPI_SOURCE,
                  status.MPI_TAG);
    return;
  }
  const uint64_t size = received_bytes(status);
  call.after().put<record::MpiRecv>(status.MPI_SOURCE, message.on, status.MPI_TAG, size);
}

void post(Call& call, Request message, const MPI_Request* variable) {
  auto& requests = the<Requests>();
  message.id = requests.new_id();
  message.start_is_written = !call.skips();
  requests.add(variable, message);
  write_start(call, message);
}

void prepare(Request message, const MPI_Request* variable, SendMode mode) {
  message.id = the<Requests>().new_id();
  message.mode = mode;
  message.persistent = true;
  message.active = false;
  the<Requests>().add(variable, message);
}

void start(Call& call, const MPI_Request* variables, int count) {
  bool leaves_job = false;
  for (int index = 0; index < count; ++index) {
    const auto message = the<Requests>().start(variables[index], !call.skips());
    if (message && message->kind == Kind::kOutsideJob) {
      leaves_job = true;
    } else if (message) {
      write_start(call, *message);
    }
  }
  if (leaves_job) call.leave_job();
}

void probed(Call& call, MPI_Comm comm, const MPI_Status& status) {
  const Request message = incoming(status.MPI_SOURCE, comm);
  if (message.kind == Kind::kOutsideJob) call.leave_job();
  if (message.kind != Kind::kReceive || call.skips()) return;
  call.leave(Attribute{attributes::kCommunicator, message.on},
             Attribute{attributes::kPeer, static_cast<uint32_t>(status.MPI_SOURCE)},
             Attribute{attributes::kTag, static_cast<uint32_t>(status.MPI_TAG)});
}

void matched(MPI_Message handle, MPI_Comm comm) {
  if (handle != MPI_MESSAGE_NO_PROC) the<Matched>().add(handle, incoming(MPI_ANY_SOURCE, comm));
}

Request take_matched(MPI_Message handle) {
  const Request* known = the<Matched>().find(handle);
  const Request message = known != nullptr ? *known : Request{};
  the<Matched>().forget(handle);
  return message;
}

}  // namespace foretrace::pmpi::messages
