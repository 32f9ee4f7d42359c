"""Writes the C++ wrappers from the table of calls."""

from foretrace.tracer.pmpi.calls import CALLS, Wrapped

_HEAD = """#include "tracer/pmpi/call.h"
#include "tracer/pmpi/parameters.h"

using namespace foretrace::pmpi;
"""


def _wrapper(call: Wrapped) -> str:
    name = f"MPI_{call.name}"
    names = call.parameters.split()
    declared = ", ".join(f"Parameter<P{name}, {index}> {word}" for index, word in enumerate(names))
    real_call = f"P{name}({', '.join(names)})"
    return f"""
extern "C" int {name}({declared}) {{
  static Region region{{"{name}", OTF2_REGION_ROLE_{call.role}}};
  Call call(region, __builtin_return_address(0));
  if (!call.records()) return {real_call};
  {call.before}
  const int result = {real_call};
  if (result == MPI_SUCCESS) {{ {call.after} }}
  return result;
}}
"""


def wrappers_source() -> str:
    return _HEAD + "".join(_wrapper(call) for call in CALLS)
