"""One process's calls and GPU work, as the advice rules and the checks see them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import orjson

from rocprof_py.analysis.column_sets import column_rows
from rocprof_py.analysis.processes import Process, read_processes
from rocprof_py.analysis.records import (
    IS_WORK,
    Calls,
    Columns,
    Ops,
    StoredStrings,
    read_columns,
    row_count,
    rows_of,
    table_batches,
    table_columns,
)
from rocprof_py.analysis.run import run_span
from rocprof_py.analysis.sorted_rows import stable_order
from rocprof_py.analysis.time_axis import trace_start
from rocprof_py.analysis.usable_times import usable_times
from rocprof_py.analysis.windows.model import WHOLE, TraceWindow
from rocprof_py.base.arrays import NONE, find_rows, first_known, is_any, rows_by_value, take
from rocprof_py.base.columns import UNKNOWN, Integers, Mask
from rocprof_py.model.batches import OpKind
from rocprof_py.model.call_kinds import NOT_HIP, call_kind
from rocprof_py.store.database import Database

_RECORD = ("id", "process_id", "tid", "begin_ns", "end_ns", "name_id", "stream")
_CALL = (*_RECORD, "correlation_id", "result")
_OP = (
    *(*_RECORD, "kind", "gpu", "api_id", "bytes", "direction_id", "src_type_id", "dst_type_id"),
    *("dispatch_index", "collective", "grid_size", "workgroup_size", "scratch_bytes"),
)


_OP_OUTLINE = (
    "id",
    "process_id",
    "begin_ns",
    "end_ns",
    "name_id",
    "kind",
    "api_id",
    "direction_id",
    "dispatch_index",
)
_TIMES = ("begin_ns", "end_ns")
_WITH_FRAMES = "SELECT process_id FROM host_op UNION SELECT process_id FROM marker"

SomeRecords = TypeVar("SomeRecords", Calls, Ops)


@dataclass(frozen=True)
class ProcessTrace:
    """One process's calls and GPU work, as numpy columns."""

    database: Database
    strings: StoredStrings
    process: Process
    #: Every call and every kernel, copy and memset, usable or not, in order of begin.
    all_calls: Calls
    all_ops: Ops
    #: The stretch of time that these are of, if the trace is too large to be held whole.
    window: TraceWindow = field(default=WHOLE, kw_only=True)

    @cached_property
    def calls(self) -> Calls:
        """The HIP calls with usable times, in order of begin."""
        return self._clipped(self._whole_calls)

    @cached_property
    def _whole_calls(self) -> Calls:
        return self.all_calls[self.all_calls.timed & ~self.all_calls.of_kind(*NOT_HIP)]

    @cached_property
    def ops(self) -> Ops:
        """The kernels, copies and memsets with usable times, in order of begin."""
        return self._clipped(self.all_ops[self.all_ops.timed])

    @property
    def begins_here(self) -> Mask:
        """Which of `ops` began in this window. The times of all are cut to it."""
        return self.all_ops.begin_ns[self.all_ops.timed] >= self.window.begin_ns

    def call_times(self, *kinds: int) -> Integers:
        """When calls of these kinds began, in order."""
        return self.calls.begin_ns.take(np.flatnonzero(self.calls.of_kind(*kinds)))

    def _clipped(self, records: SomeRecords) -> SomeRecords:
        if self.window.has_all_time:
            return records
        return replace(records, **{name: self.window.clipped(getattr(records, name)) for name in _TIMES})


class HeldRecords:
    """All calls and ops that a connection shows, in memory."""

    def __init__(self, database: Database) -> None:
        self._database, self._strings = database, StoredStrings(database)
        with database.twin() as second, ThreadPoolExecutor(1) as pool:
            op_columns = pool.submit(table_columns, second, "op", _OP)
            self._calls = _as_calls(self._strings, table_columns(database, "api_call", _CALL))
        self._ops = _as_ops(database, self._strings, op_columns.result(), self._calls)

    def run(self) -> tuple[int, int]:
        return run_span(self._database, vars(self._calls), vars(self._ops))

    def start_ns(self) -> int:
        without_call = rows_of(
            {name: getattr(self._ops, name) for name in _TIMES}, self._ops.api_id == UNKNOWN
        )
        return trace_start(self._database, vars(self._calls), without_call)

    def launch_times(self) -> Integers:
        return self._ops.call_begin_ns[self._ops.call_begin_ns != UNKNOWN]

    def traces(self, window: TraceWindow) -> list[ProcessTrace]:
        """One for each process that has calls or ops. It uses the records up."""
        calls, ops = _by_process(self._calls), _by_process(self._ops)
        present = {*calls, *ops}
        if not window.has_all_time:  # A stretch of Python can fill a window.
            present |= {number for (number,) in self._database.rows(_WITH_FRAMES)}
        return [
            ProcessTrace(
                self._database, self._strings, process, calls[process.id], ops[process.id], window=window
            )
            for process in read_processes(self._database).values()
            if process.id in present
        ]


def call_batches(database: Database) -> Iterator[Calls]:
    """For finding what is missing: they lack their streams."""
    strings = StoredStrings(database)
    for columns in table_batches(database, "api_call", [name for name in _CALL if name != "stream"]):
        yield _as_calls(strings, _with_unknown(_CALL, columns))


def op_batches(database: Database, with_barriers: bool = False) -> Iterator[Ops]:
    """For the same: they lack their places, sizes and shapes."""
    strings = StoredStrings(database)
    for columns in table_batches(database, "op", _OP_OUTLINE, "1" if with_barriers else IS_WORK):
        yield _as_ops(database, strings, _with_unknown(_OP, columns))


def _with_unknown(names: Sequence[str], columns: Columns) -> Columns:
    return dict.fromkeys(names, np.broadcast_to(np.int64(UNKNOWN), row_count(columns))) | columns


def _by_process(records: SomeRecords) -> dict[int, SomeRecords]:
    """In order of begin, and without barriers. One column at a time is sorted, to need no second copy."""
    rows = np.arange(len(records))[stable_order(records.process_id, records.begin_ns)]
    if isinstance(records, Ops):
        rows = rows[records.kind.take(rows) != OpKind.BARRIER]
    if len(rows) < len(records) or (rows[1:] < rows[:-1]).any():
        columns = vars(records)
        for name in columns:
            columns[name] = column_rows(columns[name], rows)
    found: dict[int, SomeRecords] = defaultdict(lambda: records[:0])
    for process_id, own in rows_by_value(records.process_id):
        found[process_id] = records[own[0] : own[-1] + 1]
    return found


def _as_calls(strings: StoredStrings, columns: Columns) -> Calls:
    return Calls(**columns, kind=strings.map(columns["name_id"], call_kind))


def _as_ops(database: Database, strings: StoredStrings, columns: Columns, held: Calls | None = None) -> Ops:
    api_ids = columns["api_id"]
    calls = _calls_with_ids(database, strings, api_ids, held)
    # Work that HSA issued on behalf of a HIP call is that call's.
    if len(inner := np.flatnonzero(is_any(calls["kind"], NOT_HIP))):
        api_ids = api_ids.copy()
        api_ids[inner] = first_known(
            _look_up(database, api_ids[inner], ["parent_id"])["parent_id"], api_ids[inner]
        )
        for name, values in _calls_with_ids(database, strings, api_ids[inner], held).items():
            calls[name][inner] = values
    untimed = ~usable_times(calls["begin_ns"], calls["end_ns"])
    for values in calls.values():
        values[untimed] = UNKNOWN
    return Ops(**columns | {"api_id": api_ids}, **{f"call_{name}": values for name, values in calls.items()})


def _calls_with_ids(database: Database, strings: StoredStrings, ids: Integers, held: Calls | None) -> Columns:
    """Their times and kinds. Those that are not `held` are read."""
    rows = find_rows(held.id, ids) if held else np.full(len(ids), NONE)
    calls = {
        name: take(getattr(held, name), rows, UNKNOWN) if held else np.full(len(ids), UNKNOWN)
        for name in (*_TIMES, "kind")
    }
    if len(absent := np.flatnonzero((rows == NONE) & (ids != UNKNOWN))):
        stored = _look_up(database, ids[absent], (*_TIMES, "name_id"))
        stored["kind"] = strings.map(stored.pop("name_id"), call_kind)
        for name, values in stored.items():
            calls[name][absent] = values
    return calls


def _look_up(database: Database, ids: Integers, names: Sequence[str]) -> Columns:
    """Columns of these calls, also of those outside a window."""
    sql = f"""SELECT {", ".join(f"call.{name}" for name in names)}
        FROM json_each(?) AS wanted LEFT JOIN main.api_call AS call ON call.id = wanted.value"""
    return read_columns(database, sql, [orjson.dumps(ids, option=orjson.OPT_SERIALIZE_NUMPY).decode()])


def possibly_on_stream(rows_of_stream: dict[int, Integers], stream: int) -> Integers:
    """An unknown stream may be any."""
    streams = rows_of_stream.keys() if stream == UNKNOWN else rows_of_stream.keys() & {stream, UNKNOWN}
    return np.concatenate([np.zeros(0, np.int64), *(rows_of_stream[number] for number in streams)])


def previous_on_stream(ops: Ops, values: Integers) -> Integers:
    """For each op, the value of the op before it on its stream, or UNKNOWN."""
    rows = np.argsort(ops.stream, kind="stable")
    same_stream = ops.stream[rows[1:]] == ops.stream[rows[:-1]]
    previous = np.full(len(ops), UNKNOWN)
    previous[rows[1:]] = np.where(same_stream, values[rows[:-1]], UNKNOWN)
    return previous
