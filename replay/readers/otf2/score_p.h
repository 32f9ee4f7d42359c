// What Score-P's MPI adapter leaves out of a call's records, or writes wrongly in some versions.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace foretrace::otf2::score_p {

enum class Quirk : uint8_t {
  kNone,
  // These have no record at all.
  kProbe,
  kMprobe,
  kImprobe,
  kMrecv,
  kImrecv,
  kSendInit,
  // These have none for a request whose start has none.
  kStart,
  kWait,
  kWaitall,
  // It has none for a target that an earlier one has completed accesses to.
  kLocalFlush,
  // Only the new communicator's members take part, but 8.0 to 8.3 name another one.
  kCreatesAmongMembers,
};

inline Quirk quirk_of(std::string_view bare_name) {
  using enum Quirk;
  const std::string_view name = bare_name;
  if (name == "probe") return kProbe;
  if (name == "mprobe") return kMprobe;
  if (name == "improbe") return kImprobe;
  if (name == "mrecv") return kMrecv;
  if (name == "imrecv") return kImrecv;
  if (name.ends_with("send_init") && name != "psend_init") return kSendInit;
  if (name == "start" || name == "startall") return kStart;
  if (name == "wait" || name == "waitany") return kWait;
  if (name == "waitall" || name == "waitsome") return kWaitall;
  if (name.starts_with("win_flush_local")) return kLocalFlush;
  const bool is_among_members = name.starts_with("intercomm_create") || name == "comm_join" ||
                                name == "comm_create_group" || name == "comm_create_from_group";
  return is_among_members ? kCreatesAmongMembers : kNone;
}

inline bool makes_request(std::string_view bare_name) {
  return (bare_name.starts_with('i') && !bare_name.starts_with("in")) ||
         bare_name.starts_with("ineighbor_") || bare_name.starts_with("comm_idup") ||
         bare_name.ends_with("_init");
}

// Whether an archive's creator is a Score-P older than this version.
inline bool is_before(std::string_view creator, std::pair<int, int> version) {
  constexpr std::string_view kName = "Score-P ";
  if (!creator.starts_with(kName)) return false;
  std::pair<int, int> own;
  const char* end = creator.data() + creator.size();
  const auto major = std::from_chars(creator.data() + kName.size(), end, own.first);
  if (major.ec != std::errc{} || major.ptr == end) return false;
  std::from_chars(major.ptr + 1, end, own.second);
  return own < version;
}

}  // namespace foretrace::otf2::score_p
