"""Where a trace lacks records: what `check` reports, and where `analyze` must not trust a gap."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from rocprof_py.analysis.intervals import Intervals, count_between
from rocprof_py.analysis.numberings import IdSet, NumberRuns
from rocprof_py.analysis.records import (
    Calls,
    Columns,
    Ops,
    StoredStrings,
    joined_columns,
    rows_of,
    table_columns,
)
from rocprof_py.analysis.usable_times import TIMED
from rocprof_py.base.arrays import NONE, find_rows, rows_by_value
from rocprof_py.base.columns import FOREVER, UNKNOWN, Integers, Mask
from rocprof_py.model.batches import OpKind
from rocprof_py.model.call_kinds import NOT_HIP, WORK, CallKind, call_kind
from rocprof_py.reports.process_trace import ProcessTrace, possibly_on_stream
from rocprof_py.store.database import Database
from rocprof_py.store.meta import read_meta

# Where ids count up one by one, as our tracer's do and often rocprof's, any jump is a loss.
_GAPLESS_FRACTION = 0.98
# Other tracers skip a few correlation ids all the time. A jump this large, and this unusual, is a pause.
_SMALLEST_PAUSE_IDS = 50
_PAUSE_OVER_USUAL_STEP = 10
_JUMPS_AT_ONCE = 1 << 18

#: By process, the numbers before and after each jump, rising.
_Jumps: TypeAlias = dict[int, tuple[Integers, Integers]]


class DispatchHoles(NamedTuple):
    """The kernels on either side of some holes in a process's dispatch ids, and how many each lacks."""

    process_id: int
    before: Columns
    after: Columns
    sizes: Integers


class MissingRecords:
    """Is shown every op and then every call, in batches. It reads them again only where numbers jump.

    With `timed_only`, a kernel without usable times leaves a hole too.
    """

    def __init__(
        self,
        database: Database,
        read_ops: Callable[[], Iterable[Ops]],
        read_calls: Callable[[], Iterable[Calls]],
        timed_only: bool = False,
    ) -> None:
        self._database, self._strings = database, StoredStrings(database)
        self._read_ops, self._read_calls, self._timed_only = read_ops, read_calls, timed_only
        self._issuers, self._dispatches, self._correlations = IdSet(), NumberRuns(), NumberRuns()
        self._has_kernels_without_id = False

    def add_ops(self, ops: Ops) -> None:
        self._issuers.add(ops.api_id[ops.api_id != UNKNOWN])
        numbered = self._numbered_ops(ops)
        self._dispatches.add(numbered.process_id, numbered.dispatch_index)
        self._has_kernels_without_id |= len(self._kernels_without_id(ops)) > 0

    def add_calls(self, calls: Calls) -> None:
        numbered = self._numbered_calls(calls)
        self._correlations.add(numbered.process_id, numbered.correlation_id)

    def add_all(self) -> MissingRecords:
        for ops in self._read_ops():
            self.add_ops(ops)
        for calls in self._read_calls():
            self.add_calls(calls)
        return self

    @property
    def has_dispatch_ids(self) -> bool:
        return bool(self._dispatches.counts)

    def calls_without_work(self, calls: Calls) -> Calls:
        """The launches, copies and memsets that should have reached a GPU and have no record there."""
        calls = calls[calls.of_kind(*WORK) & (calls.result <= 0)]
        calls = calls[~self._issuers.has(calls.id)]
        if self._idle_graphs_are_empty:
            calls = calls[~calls.of_kind(CallKind.GRAPH_LAUNCH)]
        return calls[calls.timed & ~self._during_capture(calls)]

    @cached_property
    def _idle_graphs_are_empty(self) -> bool:
        sql = (
            "SELECT DISTINCT code FROM diagnostic WHERE code IN ('empty_graph', 'graph_launch_without_work')"
        )
        return self._database.rows(sql) == [("empty_graph",)]

    def dispatch_holes(self) -> Iterator[DispatchHoles]:
        """A kernel that has no id fills a hole at its time."""
        for jumps in _jumps(self._dispatches, {}):
            sides = _sides(jumps, map(self._numbered_ops, self._read_ops()), "dispatch_index")
            sizes = {process_id: after - before - 1 for process_id, (before, after) in jumps.items()}
            for ops in map(
                self._kernels_without_id, self._read_ops() if self._has_kernels_without_id else ()
            ):
                for process_id, rows in rows_by_value(ops.process_id):
                    if process_id in sides:
                        times = (side["begin_ns"] for side in sides[process_id])
                        sizes[process_id] -= count_between(np.sort(ops.begin_ns[rows]), *times)
            for process_id, (before, after) in sides.items():
                if (is_open := sizes[process_id] > 0).any():
                    yield DispatchHoles(
                        process_id,
                        rows_of(before, is_open),
                        rows_of(after, is_open),
                        sizes[process_id][is_open],
                    )

    @cached_property
    def pauses(self) -> dict[int, Intervals]:
        """By process, where tracing was switched off: the correlation ids go on, but the records do not."""
        source = read_meta(self._database).get("source_format")
        found: dict[int, Intervals] = defaultdict(Intervals.empty)
        for jumps in _jumps(self._correlations, {} if source == "spool" else self._usual_steps(source)):
            sides = _sides(jumps, map(self._numbered_calls, self._read_calls()), "correlation_id")
            for process_id, (before, after) in sides.items():
                same_thread = before["tid"] == after["tid"]
                paused = (source == "spool") | (same_thread & ~np.isin(after["kind"], NOT_HIP))
                since = np.where(same_thread, before["end_ns"], before["begin_ns"])
                found[process_id] |= Intervals.union_of(since[paused], after["begin_ns"][paused])
        return found

    @cached_property
    def across_dispatch_holes(self) -> dict[int, Intervals]:
        found: dict[int, Intervals] = defaultdict(Intervals.empty)
        for holes in self.dispatch_holes():
            found[holes.process_id] |= Intervals.union_of(holes.before["begin_ns"], holes.after["end_ns"])
        return found

    def _numbered_ops(self, ops: Ops) -> Ops:
        return ops[(ops.dispatch_index != UNKNOWN) & (not self._timed_only or ops.timed)]

    def _kernels_without_id(self, ops: Ops) -> Ops:
        return ops[
            (ops.kind == OpKind.KERNEL)
            & (ops.dispatch_index == UNKNOWN)
            & (not self._timed_only or ops.timed)
        ]

    def _numbered_calls(self, calls: Calls) -> Calls:
        # rocprof goes on writing its MARK pseudo-calls during a pause.
        is_mark = calls.kind == call_kind("MARK")
        is_mark[is_mark] = self._strings.matches(calls.name_id[is_mark], "MARK")
        return calls[(calls.correlation_id > 0) & calls.timed & ~is_mark]

    def _usual_steps(self, source: str | None) -> dict[int, float]:
        """By process, the largest step from one correlation id to the next that is no pause."""
        steps: dict[int, Counter[int]] = defaultdict(Counter)
        for process_id, first, last in self._correlations.runs():
            sizes, counts = np.unique(first[1:] - last[:-1], return_counts=True)
            steps[process_id].update(dict(zip(sizes.tolist(), counts.tolist(), strict=True)))
            steps[process_id][1] += int((last - first).sum())
        usual = {}
        for process_id, own in steps.items():
            total = self._correlations.counts[process_id] - 1
            own[0] = total - own.total()
            if total and not (source == "rocprof" and own[1] / total >= _GAPLESS_FRACTION):
                usual[process_id] = max(_SMALLEST_PAUSE_IDS, _PAUSE_OVER_USUAL_STEP * _quantile(own, 0.9))
        return usual

    def _during_capture(self, calls: Calls) -> Mask:
        """Work that is captured into a graph runs only when the graph is launched."""
        found = np.zeros(len(calls), np.bool_)
        for process_id, rows in rows_by_value(calls.process_id):
            own = rows_of(self._captures, self._captures["process_id"] == process_id)
            begun, ended = (
                np.searchsorted(np.sort(own["begin_ns"][own["kind"] == kind]), calls.begin_ns[rows])
                for kind in (CallKind.BEGIN_CAPTURE, CallKind.END_CAPTURE)
            )
            found[rows] = begun > ended
        return found

    @cached_property
    def _captures(self) -> Columns:
        kinds = CallKind.BEGIN_CAPTURE, CallKind.END_CAPTURE
        names = self._database.rows("SELECT id, text FROM string WHERE text LIKE '%capture%'")
        ids = ",".join(str(number) for number, name in names if call_kind(name) in kinds)
        columns = ("process_id", "name_id", "begin_ns")
        calls = table_columns(self._database, "api_call", columns, f"name_id IN ({ids}) AND {TIMED}")
        return calls | {"kind": self._strings.map(calls["name_id"], call_kind)}


def _quantile(counts: Counter[int], share: float) -> float:
    values = sorted(counts)
    place = share * (counts.total() - 1)
    reach = np.cumsum([counts[value] for value in values])
    low, high = (values[np.searchsorted(reach, rank, "right")] for rank in (np.floor(place), np.ceil(place)))
    return float(low + (high - low) * (place % 1))


def _jumps(numbers: NumberRuns, usual_steps: dict[int, float]) -> Iterator[_Jumps]:
    """Those that are larger than a process's usual step, or than 1, in lots of a bounded size."""
    lot: dict[int, list[tuple[Integers, Integers]]] = defaultdict(list)
    size = 0

    def joined() -> _Jumps:
        return {
            process_id: (np.concatenate([each[0] for each in own]), np.concatenate([each[1] for each in own]))
            for process_id, own in lot.items()
        }

    for process_id, first, last in numbers.runs():
        rows = np.flatnonzero(first[1:] - last[:-1] > usual_steps.get(process_id, 1))
        for start in range(0, len(rows), _JUMPS_AT_ONCE):
            part = rows[start : start + _JUMPS_AT_ONCE]
            lot[process_id].append((last[part], first[part + 1]))
            if (size := size + len(part)) >= _JUMPS_AT_ONCE:
                yield joined()
                lot, size = defaultdict(list), 0
    if lot:
        yield joined()


def _sides(jumps: _Jumps, batches: Iterable[Calls | Ops], column: str) -> dict[int, tuple[Columns, Columns]]:
    """By process, the last record with the number before each jump, and the first with that after it."""
    wanted = {process_id: np.union1d(*numbers) for process_id, numbers in jumps.items()}
    found: dict[int, list[Columns]] = defaultdict(list)
    for records in batches:
        for process_id, rows in rows_by_value(records.process_id):
            if process_id in wanted:
                own = records[rows[find_rows(wanted[process_id], getattr(records, column)[rows]) != NONE]]
                names = (column, "begin_ns", "end_ns", "tid", "kind")
                found[process_id].append({name: getattr(own, name) for name in names})
    sides = {}
    for process_id, (before, after) in jumps.items():
        own_rows = joined_columns(found.pop(process_id))
        own_rows = rows_of(own_rows, np.lexsort((own_rows["begin_ns"], own_rows[column])))
        places = (
            np.searchsorted(own_rows[column], before, "right") - 1,
            np.searchsorted(own_rows[column], after),
        )
        sides[process_id] = rows_of(own_rows, places[0]), rows_of(own_rows, places[1])
    return sides


def unseen_work(trace: ProcessTrace, missing: MissingRecords) -> Intervals:
    """The time in which a GPU may have done work that the trace does not show."""
    lacking = missing.calls_without_work(trace.all_calls)
    blocking = lacking.of_kind(CallKind.BLOCKING_COPY)
    untimed = trace.all_ops[~trace.all_ops.timed & (trace.all_ops.call_begin_ns != UNKNOWN)]
    issued = np.append(lacking.begin_ns[~blocking], untimed.call_begin_ns)
    streams = np.append(lacking.stream[~blocking], untimed.stream)
    unseen = (
        Intervals.union_of(issued, _surely_finished(trace, issued, streams))
        | Intervals.union_of(lacking.begin_ns[blocking], lacking.end_ns[blocking])
        | missing.across_dispatch_holes[trace.process.id]
        | missing.pauses[trace.process.id]
    )
    return unseen if trace.window.is_last else unseen.clipped(-FOREVER, trace.window.end_ns)


def _surely_finished(trace: ProcessTrace, issued: Integers, streams: Integers) -> Integers:
    """When the next op of each stream began, or the next device-wide wait ended."""
    waits = trace.calls[trace.calls.of_kind(CallKind.DEVICE_SYNC)]
    finished: Integers = np.append(waits.end_ns, FOREVER)[np.searchsorted(waits.begin_ns, issued)]
    ops = trace.ops
    on_stream = dict(rows_by_value(ops.stream)) if len(streams) else {}
    for stream, members in rows_by_value(streams):
        rows = possibly_on_stream(on_stream, stream)
        rows = rows[np.argsort(ops.call_begin_ns[rows], kind="stable")]
        following = np.searchsorted(ops.call_begin_ns[rows], issued[members], side="right")
        finished[members] = np.minimum(finished[members], np.append(ops.begin_ns[rows], FOREVER)[following])
    return finished
