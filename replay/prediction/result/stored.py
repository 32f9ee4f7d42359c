"""Lists the fields and table columns that a stored result needs for a report. More are allowed."""

from dataclasses import dataclass
from typing import Any

from foretrace.replay.prediction.result.summary import Summary

COLUMNS = {
    "ranks": "rank thread node compute_s transfer_s waiting_s end_s",
    "transfers": "sender receiver bytes hops operation posted_s arrived_s transfer_s",
    "pairs": "sender receiver operation function site size_below hops messages bytes transfer_s",
    "timeline": "rank thread function site region entered_s left_s waiting_s",
    "waits": "rank thread kind function site partner_function partner_site waiting_s passed_on_s",
    "critical_path": "rank thread activity function site start_s seconds",
    "activity": "rank start_s mpi_share waiting_share",
    "spans": "rank thread start_s end_s seconds state function site partner_rank partner_function "
    "partner_site",
    "log": "time_s event",
    "findings": "kind function site gain_s gain finding advice",
    "contributors": "kind part seconds share",
    "efficiencies": "name efficiency",
    "sensitivity": "parameter factor predicted_s",
    "tolerance": "slowdown added_latency_s",
    "misses": "loop function file line references level misses cache",
    "links": "link class from to bytes_per_s bytes active_s stalled_s idle_s",
    "link_loads": "link job rank function site region bytes",
    "link_classes": "class links used bytes busiest_share",
    "traffic": "sender receiver size_below messages bytes",
    "calls": "function site region calls measured_s predicted_s",
    "parts": "part kind law misfit seconds",
    "regions": "region visits exclusive_s mpi_s",
    "blocks": "block function file line executions operations divisions flops untraced",
    "loops": "loop function file line parent iterations carried",
    "roofline": "loop function file line model_s flops bytes share flops_per_byte flops_per_s",
    "roofs": "name bytes_per_s flops_per_s",
    "reuse": "block distance_from distance_to references",
    "caches": "name size ways line shared_by sharers miss_ratio",
}


@dataclass
class _Trace:
    path: str
    key: str
    creator: str
    command: list[str] | None
    processor: str | None
    ranks: int
    duration_s: float
    compute_s: float
    messages: int
    bytes: int
    collectives: dict[str, int]
    timed: bool
    clock: str | None
    memory: str | None
    warnings: list[str]
    visits: int = 0
    written_s: float = 0
    location: str | None = None
    window: tuple[float, float | None] | None = None
    region: str | None = None
    motifs: list[str] | None = None
    workload: str | None = None
    extrapolation: dict[str, Any] | None = None
    sites: dict[str, tuple[str, int]] | None = None


@dataclass
class StoredResult:
    """Describes the content of result.json, which is validated against these types on loading."""

    summary: Summary
    trace: _Trace
    machine: dict[str, Any]
    tables: list[str]

    def __post_init__(self) -> None:
        if unknown := [name for name in self.tables if name not in COLUMNS]:
            raise ValueError(f"there is no table {unknown[0]!r}")
