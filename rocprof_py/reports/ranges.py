"""ROCTx ranges and annotations, with the GPU work that was launched inside them."""

from __future__ import annotations

from typing import Any

import numpy as np

from rocprof_py.analysis.range_owners import ANY_THREAD, RANGE_THREAD, RangeOwners
from rocprof_py.analysis.records import Columns, StoredStrings, read_columns, rows_of
from rocprof_py.analysis.steps.finding import StepFinder
from rocprof_py.analysis.usable_times import durations, usable_times
from rocprof_py.analysis.windows import windows_by_launch
from rocprof_py.analysis.windows.survey import MARKER_END
from rocprof_py.base.arrays import first_known, rows_by_value
from rocprof_py.base.columns import FOREVER, UNKNOWN, Integers
from rocprof_py.model.batches import MarkerKind, OpKind
from rocprof_py.reports.durations import untimed_note
from rocprof_py.reports.grouping import table_of, whole_numbers
from rocprof_py.reports.replayed_ranges import add_replayed_work
from rocprof_py.reports.table import Table
from rocprof_py.reports.tally import Tally
from rocprof_py.store.database import Database

_RANGES = f"""
SELECT id, process_id, {RANGE_THREAD} AS thread, name_id, begin_ns, end_ns, {MARKER_END} AS last_ns
FROM marker WHERE kind != {MarkerKind.MARK:d} ORDER BY id
"""
_ANY_RANGE = f"SELECT 1 FROM marker WHERE kind != {MarkerKind.MARK:d} LIMIT 1"
_LAUNCHED = f"""
SELECT op.process_id, call.tid, op.kind, op.begin_ns, op.end_ns, call.begin_ns AS launched_ns
FROM op JOIN api_call AS call ON call.id = op.api_id WHERE op.kind != {OpKind.BARRIER:d}
"""
_MEASURES = ("kernels", "kernel_time_ns", "copies", "copy_time_ns")


def ranges(database: Database) -> Table:
    """Work belongs to a range by its launch, however late it ran, and to every range around that one."""
    tally = Tally("name_id", spreads=["time"])
    still_open: list[Columns] = []
    for connection, window in windows_by_launch(database) if database.scalar(_ANY_RANGE) else ():
        markers = read_columns(connection, _RANGES)
        markers |= _launched_in(connection, markers)
        for earlier in still_open:
            _add_work(markers, np.searchsorted(markers["id"], earlier["id"]), earlier)
        is_over = markers["last_ns"] < window.end_ns
        still_open, over = [rows_of(markers, ~is_over)], rows_of(markers, is_over)
        tally.add(
            over,
            time=durations(over["begin_ns"], over["end_ns"]),
            gpu_span_ns=np.maximum(over["last"] - over["first"], 0),
            **{measure: over[measure] for measure in _MEASURES},
        )
    spread = tally.spread("time")
    columns: dict[str, Any] = {
        "count": tally.count,
        "total_ns": spread.total,
        "median_ns": whole_numbers(spread.median),
        "max_ns": spread.maximum,
        **{measure: tally.total(measure) for measure in (*_MEASURES, "gpu_span_ns")},
        "name": StoredStrings(database).texts(tally.key("name_id")),
    }
    title = "Ranges: time on the host, and the GPU work launched inside"
    notes = untimed_note(tally, "range") + add_replayed_work(database, tally.key("name_id"), columns)
    # The capture of a graph is brief or not timed, however long its replays took.
    kernel_ns = np.asarray(columns["kernel_time_ns"])
    is_replayed = kernel_ns > tally.total("kernel_time_ns")
    order = [np.where(is_replayed, np.maximum(spread.total, kernel_ns), spread.total), kernel_ns]
    return table_of(title, columns, largest_first=order, notes=notes)


def _launched_in(database: Database, markers: Columns) -> Columns:
    """For each range the _MEASURES, and when the `first` of its ops began and the `last` ended."""
    count = len(markers["id"])
    work = {name: np.zeros(count, np.int64) for name in (*_MEASURES, "last")} | {
        "first": np.full(count, FOREVER)
    }
    if not count:
        return work
    ops = read_columns(database, _LAUNCHED)
    ops_of_process = dict(rows_by_value(ops["process_id"]))
    end = np.where(markers["begin_ns"] == UNKNOWN, UNKNOWN, first_known(markers["end_ns"], FOREVER))
    ranges = markers["process_id"], markers["thread"], markers["begin_ns"], end
    parts = RangeOwners(database, StepFinder(database).marked()).by_thread(*ranges)
    for (process_id, tid), members in parts.items():
        rows = ops_of_process.get(process_id, np.zeros(0, np.int64))
        if tid != ANY_THREAD:
            rows = rows[ops["tid"][rows] == tid]
        rows = rows[np.argsort(ops["launched_ns"][rows], kind="stable")]
        launched = {name: column[rows] for name, column in ops.items()}
        _add_work(work, members, _work_between(launched, markers["begin_ns"][members], end[members]))
    return work


def _add_work(work: Columns, rows: Integers, more: Columns) -> None:
    work["first"][rows] = np.minimum(work["first"][rows], more["first"])
    work["last"][rows] = np.maximum(work["last"][rows], more["last"])
    for measure in _MEASURES:
        work[measure][rows] += more[measure]


def _work_between(ops: Columns, begin: Integers, end: Integers) -> Columns:
    first = np.searchsorted(ops["launched_ns"], begin)
    after = np.maximum(np.searchsorted(ops["launched_ns"], end), first)
    timed = usable_times(ops["begin_ns"], ops["end_ns"])
    lasted = np.where(timed, ops["end_ns"] - ops["begin_ns"], 0)
    is_kernel = ops["kind"] == OpKind.KERNEL

    def added_up(values: Integers) -> Integers:
        running = np.append(0, np.cumsum(values))
        total: Integers = running[after] - running[first]
        return total

    def extreme(function: np.ufunc, values: Integers, neutral: int) -> Integers:
        # Visiting the ranges in order keeps the stretches between them, which reduceat also scans, short.
        order = np.argsort(first)
        edges = np.column_stack([first[order], after[order]]).ravel()
        found = np.empty_like(first)
        found[order] = function.reduceat(np.append(np.where(timed, values, neutral), neutral), edges)[::2]
        return found

    return {
        "kernels": added_up(is_kernel),
        "kernel_time_ns": added_up(lasted * is_kernel),
        "copies": added_up(~is_kernel),
        "copy_time_ns": added_up(lasted * ~is_kernel),
        "first": np.where(after > first, extreme(np.minimum, ops["begin_ns"], FOREVER), FOREVER),
        "last": np.where(after > first, extreme(np.maximum, ops["end_ns"], 0), 0),
    }
