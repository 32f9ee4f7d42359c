// Binds the compute models. replay/machine/processor.py makes the dicts that describe a processor.
#include "replay/bindings/machine_keys.h"
#include "replay/cpu/interval_timer.h"
#include "replay/cpu/phase_blocks.h"
#include "replay/cpu/quiet.h"
#include "replay/cpu/shared_cores.h"
#include "replay/history/outcome.h"
#include "replay/ops/op_file.h"
#include "replay/ops/retiming_file.h"

namespace foretrace::bindings {
namespace {

void make_host(ComputeHost* self, const nb::dict& processor, const Profile& lines,
               const Profile* pages, std::vector<uint32_t> ranks_on_node, ExcerptStudies& studies) {
  new (self) ComputeHost{{}, &lines, pages, std::move(ranks_on_node), &studies};
  read_key(processor, self->processor);
}

// Each row has an access site, a reuse distance (infinite for a first touch) and a count of
// references.
using Reuses = nb::ndarray<const double, nb::shape<-1, 3>>;

ThreadProfile with_reuses(ThreadProfile profile, const Reuses& reuses) {
  // Counts are multiplied by this, so that fractions of a reference count too.
  constexpr double kFiner = 256;
  std::map<uint32_t, Histogram> sites;
  for (size_t row = 0; row < reuses.shape(0); ++row) {
    const double distance = reuses(row, 1);
    const double bounded = std::min(distance, static_cast<double>(kLongestDistance));
    sites[static_cast<uint32_t>(reuses(row, 0))].add(
        std::isinf(distance) ? kFirstTouchBin : bin_of(std::llround(bounded)),
        std::llround(std::ceil(kFiner * reuses(row, 2))));
  }
  for (SiteProfile& site : profile.sites) {
    if (sites.contains(site.site)) site.bins = sites[site.site].sparse();
  }
  return profile;
}

std::map<uint64_t, double> by_identity(const Profile& profile, const std::vector<double>& values) {
  std::map<uint64_t, double> found;
  for (uint32_t block = 0; block < values.size(); ++block) {
    if (values[block] > 0) found[profile.identity(block)] = values[block];
  }
  return found;
}

std::map<uint64_t, double> overlap_costs(const ComputeHost& host, Rank rank, uint32_t thread,
                                         uint64_t busy_cores, const Reuses& lines,
                                         const Reuses& pages) {
  const ThreadProfile by_page = host.pages != nullptr
                                    ? with_reuses(host.pages->thread(rank, thread), pages)
                                    : ThreadProfile{};
  return by_identity(
      *host.lines,
      Overlap(host).block_costs(rank, thread, host.processor.busy_cores(busy_cores),
                                with_reuses(host.lines->thread(rank, thread), lines), by_page));
}

std::vector<double> threads_of_ranks(const Ops& ops, const Retiming* retiming, bool has_loads) {
  return with_reader(ops, retiming, [&](OpReader& reader) {
    return most_threads(reader, has_loads || retiming != nullptr);
  });
}

Retiming shared(const Ops& ops, const Retiming* retiming, const Outcome& unshared,
                const std::vector<Node>& node_of_rank, uint64_t cores, double compute_scale) {
  return with_reader(ops, retiming, [&](OpReader& reader) {
    return share_cores(reader, unshared.history, node_of_rank, cores, compute_scale);
  });
}

std::map<uint64_t, double> counts_before(const OpFile& file, const Profile& profile,
                                         const Callees& callees, const std::vector<bool>& is_chosen,
                                         Rank rank) {
  return by_identity(profile, blocks_before(file, profile, callees, is_chosen, rank));
}

}  // namespace

void bind_compute(nb::module_& module) {
  nb::dict models;
  for (const auto& model : registry<ComputeModelKind>()) models[model.name] = model.blind_spots;
  module.attr("COMPUTE_MODELS") = models;
  module.attr("KINDS") = texts(hooks::kKindNames);
  module.attr("MATH_FUNCTIONS") = texts(hooks::kMathFunctions);
  nb::class_<ExcerptStudies>(module, "ExcerptStudies")
      .def(nb::init<const Profile&>(), nb::keep_alive<1, 2>());
  nb::class_<Carrying>(module, "Carrying")
      .def("__init__",
           [](Carrying* self, const nb::dict& fields) { read_key(fields, *new (self) Carrying); });
  nb::enum_<Remedy>(module, "Remedy")
      .value("IN_ORDER", Remedy::kInOrder)
      .value("HALF_TRAFFIC", Remedy::kHalfTraffic)
      .value("FOUR_CHAINS", Remedy::kFourChains);
  nb::class_<ComputeHost>(module, "ComputeHost")
      .def("__init__", &make_host, nb::arg("processor"), nb::arg("lines"), nb::arg("pages").none(),
           nb::arg("ranks_on_node"), nb::arg("studies"), nb::keep_alive<1, 3>(),
           nb::keep_alive<1, 4>(), nb::keep_alive<1, 6>())
      .def_rw("counts_faults", &ComputeHost::counts_faults)
      .def_rw("is_rough", &ComputeHost::is_rough)
      .def_rw("remedies", &ComputeHost::remedies)
      .def_rw("prices", &ComputeHost::prices)
      .def("overlap_costs", &overlap_costs);
  nb::class_<Retiming>(module, "Retiming")
      .def_ro("measured_s", &Retiming::measured_s)
      .def_ro("unmatched_s", &Retiming::unmatched_s)
      .def_ro("modelled_s", &Retiming::modelled_s)
      .def_ro("explained_s", &Retiming::explained_s)
      .def_prop_ro(
          "unshared_share",
          [](const Retiming& own) { return own.scaled_s > 0 ? own.unshared_s / own.scaled_s : 0; })
      .def_ro("system_s", &Retiming::system_s)
      .def_ro("clock_bound_s", &Retiming::clock_bound_s)
      .def_ro("most_threads_on_node", &Retiming::most_threads_on_node)
      .def("block_seconds", [](const Retiming& self, const Profile& profile) {
        return by_identity(profile, self.block_seconds);
      });
  module.def("most_threads", &threads_of_ranks, nb::arg("ops"), nb::arg("retiming").none(),
             nb::arg("has_loads"));
  module.def(
      "further_work",
      [](const Ops& ops, const Retiming* retiming) {
        return with_reader(ops, retiming, further_work);
      },
      nb::arg("ops"), nb::arg("retiming").none());
  module.def("share_cores", &shared, nb::arg("ops"), nb::arg("retiming").none(),
             nb::arg("unshared"), nb::arg("node_of_rank"), nb::arg("cores"),
             nb::arg("compute_scale"));
  module.def("retime", &retime, nb::arg("ops"), nb::arg("model"), nb::arg("target"),
             nb::arg("source").none(), nb::arg("carrying"), nb::arg("callees"),
             nb::arg("earlier").none());
  module.def("carry", &carry);
  module.def("write_intervals", &write_intervals);
  module.def("read_intervals", &read_intervals);
  module.def("without_noise", &without_noise, nb::arg("ops"), nb::arg("retiming").none());
  module.def("blocks_before", &counts_before);
}

}  // namespace foretrace::bindings
