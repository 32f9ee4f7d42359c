#include "replay/bindings/bindings.h"

NB_MODULE(_native, module) {
  // A command exits without collecting garbage, so objects that an exception still refers to would
  // be reported as leaks.
  nanobind::set_leak_warnings(false);
  foretrace::translate_errors();
  foretrace::interrupt_check = [] {
    const nanobind::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  };
  foretrace::bindings::bind_traces(module);
  foretrace::bindings::bind_events(module);
  foretrace::bindings::bind_memory(module);
  foretrace::bindings::bind_code_tables(module);
  foretrace::bindings::bind_compute(module);
  foretrace::bindings::bind_collectives(module);
  foretrace::bindings::bind_network(module);
  foretrace::bindings::bind_jobs(module);
  foretrace::bindings::bind_growth(module);
  foretrace::bindings::bind_replay(module);
  foretrace::bindings::bind_history(module);
}
