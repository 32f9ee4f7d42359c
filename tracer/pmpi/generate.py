"""Writes the C++ wrappers from the table of calls."""

from collections.abc import Collection

from foretrace.tracer.pmpi.calls import CALLS, Wrapped

_HEADERS = ("collectives", "completions", "files", "interpose", "messages", "windows")
_HEAD = "".join(f'#include "tracer/pmpi/{name}.h"\n' for name in _HEADERS)
_USING = "\nusing namespace foretrace::pmpi;\n"

# The calls of lifetime.cpp, and their arguments in Fortran.
_LIFETIME = {"Init": 1, "Init_thread": 3, "Finalize": 1, "Pcontrol": 1}
_FORTRAN_ENDINGS = ("_", "_f08_", "_f08ts_")


def _wrapper(call: Wrapped, name: str) -> str:
    names = call.parameters.split()
    declared = ", ".join(f"Parameter<P{name}, {index}> {word}" for index, word in enumerate(names))
    real_call = f"real({', '.join(names)})"
    return f"""
extern "C" int P{name}({declared}) {{
  static auto* const real = hidden<decltype(P{name})>("P{name}");
  static Region region{{"{name}", OTF2_REGION_ROLE_{call.role}, {str(call.polls).lower()}}};
  Call call(region, __builtin_return_address(0));
  if (!call.records()) return {real_call};
  {call.before}
  const int result = {real_call};
  if (took_place(result)) {{ {call.after} }}
  return result;
}}
extern "C" [[gnu::alias("P{name}")]] decltype(P{name}) {name};
"""


def _fortran_entry(symbol: str, arguments: int) -> str:
    """Notes where the program made the call. Each argument is a pointer, or a string's length."""
    names = [f"argument{index}" for index in range(arguments)]
    return f"""
extern "C" void {symbol}({", ".join(f"void* {name}" for name in names)}) {{
  static auto* const real = hidden<decltype({symbol})>("{symbol}", __builtin_return_address(0));
  fortran_caller = __builtin_return_address(0);
  real({", ".join(names)});
  fortran_caller = nullptr;
}}
"""


def wrapper_sources(declared: Collection[str]) -> dict[str, str]:
    """Source files by name, for an MPI that declares these MPI_ functions."""
    calls = [call for call in CALLS if f"MPI_{call.name}" in declared]
    # The large-count forms of MPI 4 differ only in their parameters' types.
    wrappers = [
        _wrapper(call, name)
        for call in calls
        for name in (f"MPI_{call.name}", f"MPI_{call.name}_c")
        if name in declared
    ]
    arguments = {call.name: call.fortran_arguments for call in calls} | _LIFETIME
    entries = [
        _fortran_entry(f"mpi_{name.lower()}{ending}", count)
        for name, count in arguments.items()
        for ending in _FORTRAN_ENDINGS
    ]
    return {
        "wrappers.cpp": _HEAD + _USING + "".join(wrappers),
        "fortran.cpp": _HEAD + _USING + "".join(entries),
    }
