// Binds the replay, its options and its totals.
#include "replay/mpi/replay.h"
#include "replay/bindings/machine_keys.h"
#include "replay/cpu/phases.h"
#include "replay/history/repeated.h"
#include "replay/mpi/choices/plan.h"
#include "replay/prediction/placement/optimize.h"
#include "replay/support/thread_post.h"

namespace foretrace::bindings {
namespace {

// A replay releases the GIL, except while it calls `watch`.
Outcome run(const Ops& ops, const MpiCosts& costs, Fabric& fabric, const std::string& network,
            const ReplayOptions& given, nb::handle watch, Post* post) {
  ReplayOptions options = given;
  options.post = post;
  if (!watch.is_none()) {
    options.watch = [watch](double share) {
      const nb::gil_scoped_acquire held;
      watch(share);
    };
  }
  const nb::gil_scoped_release released;
  try {
    return replay(
        ops, costs, fabric, [&] { return make_network(network, fabric, options.usage); }, options);
  } catch (...) {
    if (post != nullptr) post->abandon();
    throw;
  }
}

// A post whose mail a Python function carries: it takes and returns a list of bytes, by shard.
class CarriedPost final : public Post {
 public:
  CarriedPost(uint32_t own, uint32_t shards, nb::callable carry)
      : Post(own, shards), carry_(std::move(carry)) {}

  void exchange() override {
    const nb::gil_scoped_acquire held;
    nb::list sent;
    for (Mail& mail : out) {
      sent.append(nb::bytes(mail.bytes().data(), mail.bytes().size()));
      mail.clear();
    }
    const nb::object received = carry_(sent);
    for (size_t from = 0; from < in.size(); ++from) {
      const auto bytes = nb::cast<nb::bytes>(received[from]);
      in[from].clear();
      in[from].append(bytes.data(), bytes.size());
    }
  }

 private:
  nb::callable carry_;
};

void bind_shards(nb::module_& module) {
  nb::class_<Post>(module, "Post").def("abandon", &Post::abandon);
  nb::class_<CarriedPost, Post>(module, "CarriedPost")
      .def(nb::init<uint32_t, uint32_t, nb::callable>());
  nb::class_<MailRoom>(module, "MailRoom")
      .def(nb::init<uint32_t>())
      .def("post", &MailRoom::post, nb::keep_alive<0, 1>());
  module.def("runs_in_windows", [](Fabric& fabric, const std::string& network) {
    return make_network(network, fabric, nullptr)->in_windows() != nullptr;
  });
}

void make_phases(Phases* self, const Ops& ops, const Retiming* retiming,
                 const std::vector<uint32_t>& group_of_call) {
  with_reader(ops, retiming, [&](OpReader& reader) { new (self) Phases(reader, group_of_call); });
}

// Searches for a placement. Collectives whose messages depend on the placement are counted for the
// placement that `fabric` has.
std::vector<Node> optimize(const Ops& ops, const MpiCosts& costs, Fabric& fabric, uint32_t places,
                           bool whole_nodes, uint64_t seed) {
  PairBytes pairs;
  replay(ops, costs, fabric, [&] { return std::make_unique<RankGraphCounter>(pairs); },
         {.chooses = false});
  const auto search = whole_nodes ? optimize_nodes : optimize_placement;
  return search(RankGraphCounter::graph(pairs, fabric.node_of_rank().size()),
                fabric.links().topology(), places, seed);
}

nb::dict totals(const Outcome& outcome) {
  nb::dict fields;
  fields["predicted_s"] = to_seconds(outcome.length);
  fields["compute_s"] = outcome.compute_s;
  fields["transfer_s"] = outcome.transfer_s;
  fields["waiting_s"] = outcome.waiting_s;
  fields["messages"] = outcome.messages;
  fields["bytes"] = outcome.bytes;
  fields["file_bytes"] = outcome.file_bytes;
  fields["transfers"] = outcome.transfers;
  fields["hops"] = std::llround(outcome.hops);
  fields["hop_bytes"] = nb::int_(nb::float_(std::round(outcome.hop_bytes)));
  fields["choices"] = nb::dict();
  each_field(outcome.choices,
             [&](const char* name, uint64_t sum) { fields["choices"][name] = sum; });
  return fields;
}

// Returns the debug log as pairs of seconds and text, not yet sorted by time.
nb::list debug_log(const Outcome& outcome) {
  nb::list lines;
  for (const auto& [seconds, text] : outcome.debug_log)
    lines.append(nb::make_tuple(seconds, lenient_text(text)));
  return lines;
}

std::vector<double> call_seconds(const Outcome& outcome) {
  std::vector<double> seconds = outcome.call_ps;
  for (double& each : seconds) each /= 1e12;
  return seconds;
}

std::vector<std::pair<Basis, double>> collective_seconds(const Outcome& outcome) {
  std::vector<std::pair<Basis, double>> seconds(outcome.collective_ps.begin(),
                                                outcome.collective_ps.end());
  for (auto& [basis, time] : seconds) time /= 1e12;
  return seconds;
}

}  // namespace

void bind_replay(nb::module_& module) {
  module.attr("COLLECTIVES") = texts(kCollectiveNames);
  module.attr("PROGRESS") = texts(kProgressNames);
  nb::class_<MpiCosts>(module, "MpiCosts").def("__init__", &make_costs);
  nb::class_<Phases::Spread>(module, "Spread")
      .def_ro("threads", &Phases::Spread::threads)
      .def_ro("mean_s", &Phases::Spread::mean_s)
      .def_ro("most_s", &Phases::Spread::most_s)
      .def_ro("excess_s", &Phases::Spread::excess_s)
      .def_ro("slowest", &Phases::Spread::slowest)
      .def_ro("most_visits", &Phases::Spread::most_visits)
      .def_ro("after", &Phases::Spread::after);
  nb::class_<Phases>(module, "Phases")
      .def("__init__", &make_phases, nb::arg("ops"), nb::arg("retiming").none(), nb::arg("groups"))
      .def("spreads", &Phases::spreads)
      .def("balanced", &Phases::balanced)
      .def("deferred", &Phases::deferred)
      .def("levelled", &Phases::levelled);
  module.def("task_calls", &choices::task_calls);
  nb::class_<Storage>(module, "Storage")
      .def("__init__", [](Storage* self, uint32_t nodes, Bytes stripe, double latency_s) {
        new (self) Storage{nodes, stripe, from_seconds(latency_s)};
      });
  nb::class_<Basis>(module, "Basis")
      .def_ro("is_long", &Basis::is_long)
      .def_ro("reduces", &Basis::reduces)
      .def_ro("doublings", &Basis::doublings);
  nb::class_<Outcome>(module, "Outcome")
      .def("repeat", &repeat)
      .def("totals", &totals)
      .def_prop_ro("free_s",
                   [](const Outcome& self) {
                     return self.free_length ? std::optional(to_seconds(*self.free_length))
                                             : std::nullopt;
                   })
      .def_ro("shards", &Outcome::shards)
      .def_ro("is_express", &Outcome::is_express)
      .def_ro("passes", &Outcome::passes)
      .def_prop_ro("warnings", [](const Outcome& self) { return coded(self.warnings); })
      .def("debug_log", &debug_log)
      .def("thread_times", [](const Outcome& self) { return table_of(self.threads); })
      .def("call_seconds", &call_seconds)
      .def("collective_seconds", &collective_seconds);
  nb::class_<Followed>(module, "Followed")
      .def(nb::init<Rank, std::optional<Rank>, std::optional<uint32_t>>(), nb::arg("rank"),
           nb::arg("receiver") = nb::none(), nb::arg("tag") = nb::none());
  nb::enum_<KeptTimes>(module, "KeptTimes")
      .value("ALL", KeptTimes::kAll)
      .value("OF_FILES", KeptTimes::kOfFiles)
      .value("NONE", KeptTimes::kNone);
  nb::enum_<ExpressUse>(module, "ExpressUse")
      .value("ONLY", ExpressUse::kOnly)
      .value("NEVER", ExpressUse::kNever)
      .value("ONLY_FIXED", ExpressUse::kOnlyFixed)
      .value("NOT_FIXED", ExpressUse::kNotFixed);
  nb::class_<ReplayOptions>(module, "ReplayOptions")
      .def(nb::init<bool, bool, Usage*, std::optional<Followed>, const Retiming*,
                    std::vector<SendMode>, Storage, KeptTimes, bool>(),
           nb::arg("transfers"), nb::arg("history"), nb::arg("usage").none(),
           nb::arg("followed").none(), nb::arg("retiming").none(), nb::arg("send_modes"),
           nb::arg("storage"), nb::arg("kept_times"), nb::arg("chooses"), nb::keep_alive<1, 4>(),
           nb::keep_alive<1, 6>())
      .def_rw("may_give_up", &ReplayOptions::may_give_up)
      .def_rw("express", &ReplayOptions::express)
      .def_rw("free_eager_limit", &ReplayOptions::free_eager_limit)
      .def_rw("shuffle", &ReplayOptions::shuffle);
  bind_shards(module);
  module.def("replay", &run, nb::arg("ops"), nb::arg("costs"), nb::arg("fabric"),
             nb::arg("network"), nb::arg("options"), nb::arg("watch").none() = nb::none(),
             nb::arg("post").none() = nb::none());
  module.def("optimize_placement", &optimize);
}

}  // namespace foretrace::bindings
