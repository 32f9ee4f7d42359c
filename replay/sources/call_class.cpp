#include "replay/sources/call_class.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string>

namespace foretrace {
namespace {

using Kind = CallClass::Kind;
using Names = std::initializer_list<std::string_view>;

// "MPI_Send", "mpi_send_" and "MPI_Send_c" all give "send". Not MPI's gives "".
std::string bare_name(std::string_view function) {
  std::string name(function);
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (!name.starts_with("mpi_")) return "";
  if (name.ends_with("_c")) name.resize(name.size() - 2);
  while (name.ends_with('_')) name.pop_back();
  return name.substr(std::min<size_t>(name.size(), 4));
}

bool is_one_of(std::string_view name, Names names) {
  return std::ranges::find(names, name) != names.end();
}

bool starts_with_one_of(std::string_view name, Names prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool is_collective(std::string_view name) {
  return name != name_of(Collective::kCreate) &&
         std::ranges::find(kCollectiveNames, name) != kCollectiveNames.end();
}

Kind kind_of(std::string_view name) {
  if (is_one_of(name, {"init", "init_thread"})) return Kind::kInit;
  if (name == "finalize") return Kind::kFinalize;
  if (is_one_of(name, {"send",
                       "ssend",
                       "bsend",
                       "rsend",
                       "isend",
                       "issend",
                       "ibsend",
                       "irsend",
                       "send_init",
                       "ssend_init",
                       "bsend_init",
                       "rsend_init",
                       "recv_init",
                       "recv",
                       "irecv",
                       "sendrecv",
                       "sendrecv_replace",
                       "start",
                       "startall",
                       "request_free",
                       "wait",
                       "waitall",
                       "waitany",
                       "waitsome",
                       "comm_free",
                       "comm_disconnect"})) {
    return Kind::kMessages;
  }
  if (is_one_of(name, {"probe", "mprobe"})) return Kind::kProbe;
  if (is_one_of(name, {"test", "testall", "testany", "testsome", "iprobe", "improbe"})) {
    return Kind::kPoll;
  }
  if (starts_with_one_of(name, {"file_", "win_", "neighbor_", "ineighbor_", "comm_spawn"}) ||
      is_one_of(name, {"put", "get", "accumulate", "get_accumulate", "fetch_and_op",
                       "compare_and_swap", "rput", "rget", "raccumulate", "rget_accumulate",
                       "comm_accept", "comm_connect", "psend_init", "precv_init"})) {
    return Kind::kUnmodelled;
  }
  if (is_collective(name) || (name.starts_with('i') && is_collective(name.substr(1))) ||
      (name.ends_with("_init") && is_collective(name.substr(0, name.size() - 5))) ||
      starts_with_one_of(name, {"comm_dup", "comm_idup", "comm_split", "intercomm_", "isendrecv",
                                "dist_graph_create"}) ||
      is_one_of(name, {"mrecv", "imrecv", "comm_create", "comm_create_group",
                       "comm_create_from_group", "cart_create", "cart_sub", "graph_create"})) {
    return Kind::kRecorded;
  }
  return Kind::kCompute;
}

}  // namespace

CallClass classify(std::string_view function) {
  const std::string name = bare_name(function);
  CallClass found{kind_of(name)};
  if (is_one_of(name, {"ssend", "issend"})) found.mode = SendMode::kSynchronous;
  if (is_one_of(name, {"bsend", "ibsend"})) found.mode = SendMode::kBuffered;
  return found;
}

}  // namespace foretrace
