// The Python module foretrace.tracer.format._native. It provides the libotf2 functions and the host
// description that merging a recording needs.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/python_error.h"
#include "tracer/format/definitions_writer.h"
#include "tracer/format/event_encoding.h"
#include "tracer/format/host.h"
#include "tracer/format/host_speed.h"
#include "tracer/format/otf2_errors.h"
#include "tracer/format/otf2_hosts.h"
#include "tracer/format/salvage.h"

namespace nb = nanobind;
using foretrace::DefinitionsWriter;

NB_MODULE(_native, module) {
  foretrace::translate_errors();
  module.attr("EVENT_CHUNK_BYTES") = foretrace::otf2::kEventChunkBytes;
  module.def("describe_host", &foretrace::host::describe);
  module.def("measured_clock_hz", &foretrace::host::measured_clock_hz);
  module.def("measured_bandwidth", &foretrace::host::measured_bandwidth);
  module.def("hosts_of_ranks", &foretrace::otf2::hosts_of_ranks);
  module.def("whole_events", [](const nb::bytes& body) {
    return foretrace::otf2::whole_events({static_cast<const uint8_t*>(body.data()), body.size()});
  });
  nb::class_<DefinitionsWriter>(module, "DefinitionsWriter")
      .def("__init__",
           [](DefinitionsWriter* self, const std::string& folder, const std::string& creator,
              uint64_t largest_table) {
             foretrace::otf2::capture_errors();
             new (self) DefinitionsWriter(folder, creator, largest_table);
           })
      .def("clock", &DefinitionsWriter::clock)
      .def("string", &DefinitionsWriter::string)
      .def("node", &DefinitionsWriter::node)
      .def("process", &DefinitionsWriter::process)
      .def("location", &DefinitionsWriter::location)
      .def("region", &DefinitionsWriter::region)
      .def("world", &DefinitionsWriter::world)
      .def("group", &DefinitionsWriter::group)
      .def("communicator", &DefinitionsWriter::communicator, nb::arg("name"), nb::arg("group"),
           nb::arg("remote").none(), nb::arg("parent").none())
      .def("self_group", &DefinitionsWriter::self_group)
      .def("window", &DefinitionsWriter::window)
      .def("file", &DefinitionsWriter::file)
      .def("mappings", &DefinitionsWriter::mappings)
      .def("close", &DefinitionsWriter::close);
}
