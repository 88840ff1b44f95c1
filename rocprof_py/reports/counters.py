"""Is this kernel memory-bound? Traffic, bandwidth and a verdict for each kernel and launch shape."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rocprof_py.counters.definition_files import Definitions, load_definitions
from rocprof_py.counters.evaluation import Floats
from rocprof_py.counters.expression import parse
from rocprof_py.counters.hardware import peak_bandwidth
from rocprof_py.counters.sharing import sharing_notes
from rocprof_py.counters.stored import Gpu, NotStored, StoredValues, gpu_finder
from rocprof_py.reports.notices import read_meta
from rocprof_py.reports.table import Table
from rocprof_py.store.database import Database

# Streaming kernels reach some 70 to 90% of the published bandwidth.
MEMORY_BOUND_PCT = 60
# A plain copy that lasts only some microseconds reaches about half.
LIKELY_MEMORY_BOUND_PCT = 40
COMPUTE_BOUND_PCT = 70
COLLECT = "rocprof-py --serial --pmc FETCH_SIZE,WRITE_SIZE,L2CacheHit"

_COLUMNS = (
    *("name", "grid", "workgroup", "launches", "mean_ns", "bytes", "bandwidth_gbps", "peak_pct"),
    *("l2_hit_pct", "verdict"),
)
_DETAIL_COLUMNS = ("reason", "fetch_bytes", "write_bytes", "peak_gbps", "compute_pct", "total_ns", "gpu_name")
_FIGURES = {
    "fetch_bytes": ("FETCH_SIZE * 1024", "FetchSize * 1024"),
    "write_bytes": ("WRITE_SIZE * 1024", "WriteSize * 1024"),
    "l2_hit_pct": ("L2CacheHit", "100 * TCC_HIT_sum / (TCC_HIT_sum + TCC_MISS_sum)"),
    "vector_pct": ("VALUBusy",),
    "matrix_pct": ("MfmaUtil",),
}
_SHOWN_AS_FIGURES = ("FETCH_SIZE", "FetchSize", "WRITE_SIZE", "WriteSize", "L2CacheHit")
_MOST_COUNTERS_SHOWN = 4

_LAUNCH = (
    "kernels.process_id, kernels.gpu, kernels.name,"
    " coalesce(grid_x || 'x' || grid_y || 'x' || grid_z, '' || grid_size),"
    " coalesce(workgroup_x || 'x' || workgroup_y || 'x' || workgroup_z, '' || workgroup_size)"
)
_TIME = "CASE WHEN duration_ns > 0 THEN duration_ns END"
_LAUNCHES = f"SELECT {_LAUNCH}, count(*), count({_TIME}), total({_TIME}) FROM kernels GROUP BY 1, 2, 3, 4, 5"
_VALUES = f"""
    SELECT {_LAUNCH}, counters.pass, counters.name, coalesce(counters.shared, 0),
        count(*), total(counters.value), count({_TIME}), total({_TIME})
    FROM counters JOIN kernels ON kernels.id = counters.kernel_id
    WHERE counters.value IS NOT NULL GROUP BY 1, 2, 3, 4, 5, 6, 7, 8"""


@dataclass
class _Mean:
    count: int = 0
    total: float = 0

    def add(self, count: int, total: float) -> None:
        self.count += count
        self.total += total

    @property
    def value(self) -> float:
        return self.total / self.count if self.count else math.nan


@dataclass
class _Kernel:
    """The launches of one kernel in one shape on one kind of GPU. Values that are shared are left out."""

    gpu: Gpu
    name: str | None
    grid: str | None
    workgroup: str | None
    launches: int = 0
    has_shared_values: bool = False
    time: _Mean = field(default_factory=_Mean)
    counted_time: _Mean = field(default_factory=_Mean)
    values: dict[tuple[int | None, str], _Mean] = field(default_factory=lambda: defaultdict(_Mean))
    figures: dict[str, float] = field(default_factory=dict)


def counter_report(database: Database) -> Table:
    kernels = _read_kernels(database)
    definitions = load_definitions()
    for gpu in dict.fromkeys(kernel.gpu for kernel in kernels):
        _work_out_figures([kernel for kernel in kernels if kernel.gpu == gpu], definitions)
    collect = f"{COLLECT} {read_meta(database).get('command') or 'APP'}"
    records = [_record(kernel, collect) for kernel in sorted(kernels, key=lambda kernel: -kernel.time.total)]

    names = list(
        dict.fromkeys(name for kernel in kernels for _, name in kernel.values if name not in _COLUMNS)
    )
    others = [name for name in names if name not in _SHOWN_AS_FIGURES]
    shown = others if len(others) <= _MOST_COUNTERS_SHOWN else []
    notes = [*_verdict_notes(records), *sharing_notes(database)]
    if others and not shown:
        notes.append(f"--json and --csv add the means of {len(names):,} counters.")
    return Table.from_records(
        "Counters and memory traffic, per launch",
        [*_COLUMNS[:-1], *names, "verdict", *_DETAIL_COLUMNS],
        records,
        detail_columns=[*_DETAIL_COLUMNS, *(name for name in names if name not in shown)],
        notes=notes,
    )


def _read_kernels(database: Database) -> list[_Kernel]:
    find_gpu = gpu_finder(database)
    kernels: dict[tuple[Any, ...], _Kernel] = {}

    def kernel_of(row: tuple[Any, ...]) -> _Kernel:
        process, gpu, name, grid, workgroup = row[:5]
        key = (find_gpu(process, gpu), name, grid, workgroup)
        return kernels.setdefault(key, _Kernel(*key))

    for row in database.rows(_LAUNCHES):
        kernel_of(row).launches += row[5]
        kernel_of(row).time.add(*row[6:])
    for row in database.rows(_VALUES):
        kernel, (number, name, shared, count, total, *time) = kernel_of(row), row[5:]
        if shared:
            kernel.has_shared_values = True
        else:
            kernel.values[number, name].add(count, total)
            kernel.counted_time.add(*time)
    return list(kernels.values())


def _work_out_figures(kernels: list[_Kernel], definitions: Definitions) -> None:
    def column(number: int | None, name: str) -> Floats:
        return np.array([kernel.values.get((number, name), _Mean()).value for kernel in kernels])

    names_by_pass: dict[int | None, set[str]] = defaultdict(set)
    for kernel in kernels:
        for number, name in kernel.values:
            names_by_pass[number].add(name)
    stored = StoredValues(len(kernels), names_by_pass, column, kernels[0].gpu, definitions)
    for figure, expressions in _FIGURES.items():
        for expression in expressions:
            try:
                values = stored.evaluate(parse(expression))
            except NotStored:
                continue
            for kernel, value in zip(kernels, values.tolist(), strict=True):
                if not math.isnan(value):
                    kernel.figures.setdefault(figure, value)


def _record(kernel: _Kernel, collect: str) -> dict[str, Any]:
    figures, gpu = kernel.figures, kernel.gpu
    traffic = {name: round(figures[name]) for name in ("fetch_bytes", "write_bytes") if name in figures}
    time = kernel.counted_time if kernel.counted_time.count else kernel.time
    peak = peak_bandwidth(gpu.architecture, gpu.compute_units, gpu.name) if gpu.architecture else None
    bandwidth = sum(traffic.values()) / time.value if traffic and time.count else None
    record = {
        **{name: mean.value for (_, name), mean in kernel.values.items()},
        "name": kernel.name,
        "grid": kernel.grid and kernel.grid.removesuffix("x1").removesuffix("x1"),
        "workgroup": kernel.workgroup and kernel.workgroup.removesuffix("x1").removesuffix("x1"),
        "launches": kernel.launches,
        "mean_ns": round(time.value) if time.count else None,
        "total_ns": round(kernel.time.total) if kernel.time.count else None,
        "fetch_bytes": traffic.get("fetch_bytes"),
        "write_bytes": traffic.get("write_bytes"),
        "bytes": sum(traffic.values()) if traffic else None,
        "bandwidth_gbps": bandwidth,
        "peak_gbps": peak,
        "peak_pct": 100 * bandwidth / peak if bandwidth is not None and peak else None,
        "l2_hit_pct": figures.get("l2_hit_pct"),
        "compute_pct": max(
            (figures[name] for name in ("vector_pct", "matrix_pct") if name in figures), default=None
        ),
        "gpu_name": gpu.name or gpu.architecture,
    }
    record["verdict"], record["reason"] = _verdict(record, kernel, collect)
    return record


def _verdict(record: dict[str, Any], kernel: _Kernel, collect: str) -> tuple[str, str]:
    if (record["peak_pct"] or 0) >= MEMORY_BOUND_PCT:
        return "memory-bound", f"it uses {MEMORY_BOUND_PCT}% or more of the peak bandwidth; move fewer bytes"
    if (record["compute_pct"] or 0) >= COMPUTE_BOUND_PCT:
        return "compute-bound", f"the vector or matrix units work {COMPUTE_BOUND_PCT}% of the time or more"
    if (record["peak_pct"] or 0) >= max(LIKELY_MEMORY_BOUND_PCT, record["compute_pct"] or 0):
        return "likely memory-bound", (
            f"it uses {LIKELY_MEMORY_BOUND_PCT} to {MEMORY_BOUND_PCT}% of the peak bandwidth, as copies do that"
            " are short or scattered"
        )
    if kernel.has_shared_values and not kernel.values:
        return "cannot tell", f"its values include other kernels' work; run {collect}"
    if record["fetch_bytes"] is None or record["write_bytes"] is None:
        return "cannot tell", f"reads or writes were not counted; run {collect}"
    if record["mean_ns"] is None:
        return "cannot tell", f"the trace has no kernel times; run {collect}"
    if record["peak_pct"] is None:
        return "cannot tell", "this GPU's peak bandwidth is unknown; compare the GB/s with its specification"
    return "not bandwidth-bound", (
        "it leaves much of the bandwidth unused; arithmetic, latency or too few wavefronts"
        " limit it, which --pmc VALUBusy,OccupancyPercent tells apart"
    )


def _verdict_notes(records: list[dict[str, Any]]) -> list[str]:
    notes = list(dict.fromkeys(f"{record['verdict']}: {record['reason']}" for record in records))
    if any((record["fetch_bytes"] is None) != (record["write_bytes"] is None) for record in records):
        notes.append("Where only reads or only writes were counted, bytes and bandwidth are lower bounds.")
    return notes
