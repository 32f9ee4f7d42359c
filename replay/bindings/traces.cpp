#include <nanobind/stl/string.h>

#include "replay/bindings/bindings.h"
#include "replay/sources/op_file.h"
#include "replay/sources/otf2/import.h"
#include "replay/sources/traffic.h"

namespace foretrace::bindings {
namespace {

nb::dict summary(const OpFile& file) {
  const TraceSummary& found = file.index().summary;
  nb::dict collectives;
  for (size_t kind = 0; kind < static_cast<size_t>(Collective::kCreate); ++kind) {
    if (found.collectives[kind] == 0) continue;
    collectives[std::string(kCollectiveNames.at(kind)).c_str()] = found.collectives[kind];
  }
  nb::dict fields;
  fields["creator"] = lenient_text(found.creator.c_str());
  fields["ranks"] = found.ranks;
  fields["duration_s"] = to_seconds(found.duration);
  fields["compute_s"] = static_cast<double>(found.compute_ns) / 1e9 / found.ranks;
  fields["messages"] = found.messages;
  fields["bytes"] = found.bytes;
  fields["collectives"] = collectives;
  fields["warnings"] = texts(found.warnings);
  return fields;
}

nb::dict traffic(const OpFile& file) {
  const Traffic found = count_traffic(*file.source());
  nb::dict table;
  table["sender"] = column(found.sender);
  table["receiver"] = column(found.receiver);
  table["size_below"] = column(found.size_below);
  table["messages"] = column(found.messages);
  table["bytes"] = column(found.bytes);
  return table;
}

}  // namespace

void bind_traces(nb::module_& module) {
  module.def("import_otf2", &otf2::import_archive);
  nb::class_<OpFile>(module, "OpFile")
      .def(nb::init<const std::string&>())
      .def("summary", &summary)
      .def("traffic", &traffic);
}

}  // namespace foretrace::bindings
