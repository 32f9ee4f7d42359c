"""Generates a machine file from a host's cores, clock and caches. All costs are assumed."""

import json
from pathlib import Path
from string import Template

from foretrace.tracer.format.host import Host, HostCache

_TEMPLATE = Path(__file__).parent / "presets" / "local.template"
_ASSUMED_CLOCK_HZ, _ASSUMED_BANDWIDTH = 2_500_000_000, 15e9
# The latency in cycles and the bandwidth in bytes per cycle of each cache level, typical of server
# cores. The last entry also applies to deeper levels.
_ASSUMED_COSTS = ((4, 32), (14, 32), (45, 16))


def _cache_table(cache: HostCache, level: int, line: int) -> str:
    latency, bandwidth = _ASSUMED_COSTS[min(level, len(_ASSUMED_COSTS) - 1)]
    ways = cache.ways or 8
    # A virtual machine can report a cache size that is not a whole number of sets.
    size = max(cache.size // (ways * line), 1) * ways * line
    size_text = f"{size} B" if size % 1024 else f"{size // 1024} KiB"
    return (
        f'[[node.caches]]\nname = "L{cache.level}"\n'
        f'size = "{size_text}"\n'
        f'ways = {ways}\nline = "{line} B"\nshared_by = {cache.shared_by}\n'
        f'latency = "{latency} cycles"\nbandwidth = "{bandwidth} B/cycle"\n\n'
    )


def host_machine_text(host: Host) -> str:
    """Returns the text of a machine file that describes copies of `host` on one switch."""
    line = (host.caches[0].line if host.caches else 0) or 64
    clock_hz = host.measured_clock_hz or host.clock_hz
    description = f"Copies of this host ({host.processor or 'unknown processor'}), on one switch"
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        description=json.dumps(description, ensure_ascii=False),
        assumed_clock="" if clock_hz else '"node.clock", ',
        cores=host.cores,
        cpu=f'cpu.model = "{host.core}"\n' * bool(host.core)
        + f'cpu.vector_size = "{host.vector_bytes} B"\n' * bool(host.vector_bytes),
        # Round the clock: if only the current frequency is known, its last digits vary.
        clock_ghz=round((clock_hz or _ASSUMED_CLOCK_HZ) / 1e9, 2),
        memory_gb_per_s=round((host.memory_bytes_per_s or _ASSUMED_BANDWIDTH) / 1e9, 1),
        caches="".join(_cache_table(cache, level, line) for level, cache in enumerate(host.caches)),
    )
