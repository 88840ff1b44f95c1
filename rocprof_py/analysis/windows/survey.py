"""Finds where to cut a trace, and where each window's rows are stored, in one pass over the times.

No table has an index by time, but rows that are stored together are close in time. So it is enough to know
the earliest and the latest time of each block of ids.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rocprof_py.analysis.processes import read_processes
from rocprof_py.analysis.records import Columns, joined_columns, rows_of, table_batches
from rocprof_py.analysis.usable_times import TIMED
from rocprof_py.analysis.windows.model import EARLIEST, LATEST, WEIGHTS, ChosenRows, TraceWindow
from rocprof_py.base.arrays import number_keys
from rocprof_py.base.columns import UNKNOWN, Integers
from rocprof_py.model.batches import MarkerKind
from rocprof_py.store.database import Database

BLOCK_BITS = 12
_SAMPLES_IN_A_WINDOW = 2000
_FRAMES = ("marker", "host_op")


class _Placing(NamedTuple):
    """SQL for the first and the last moment at which a row counts, and for which rows count at all."""

    begin: str
    end: str
    condition: str = "1"


def _at(time: str) -> _Placing:
    return _Placing(time, time)


_BEGIN = "ifnull(begin_ns, 0)"
_LAUNCH = "(SELECT call.begin_ns FROM main.api_call AS call WHERE call.id = api_id)"
#: SQL for the last moment of a range or mark. The window that has it is the row's last.
MARKER_END = f"min(max(iif(kind = {MarkerKind.MARK:d}, 0, ifnull(end_ns, {LATEST})), {_BEGIN}), {LATEST - 1})"
_OF_FRAMES = {
    "marker": _Placing(_BEGIN, MARKER_END),
    "host_op": _Placing(_BEGIN, f"max(ifnull(end_ns, 0), {_BEGIN})"),
}
_BY_LAUNCH = {"api_call": _at(_BEGIN), "op": _at(f"coalesce({_LAUNCH}, begin_ns, 0)"), **_OF_FRAMES}
_BY_RUN = {
    "api_call": _Placing("begin_ns", "end_ns", TIMED),
    "op": _Placing(f"iif({TIMED}, begin_ns, {_LAUNCH})", f"iif({TIMED}, end_ns, {_LAUNCH})"),
    "allocation": _at(_BEGIN),
    **_OF_FRAMES,
}
_NO_BLOCKS = ("process_id", "first_id", "last_id", "earliest", "latest")


class WindowSurvey:
    """A window gets rows of about the weight `size`."""

    def __init__(self, database: Database, by_launch: bool, size: int) -> None:
        self._database, self._by_launch, self._size = database, by_launch, size
        self._placings = _BY_LAUNCH if by_launch else _BY_RUN
        self._stride = max(size // _SAMPLES_IN_A_WINDOW, 1)
        self._weights: Counter[int] = Counter()
        self._blocks: dict[str, Columns] = {}
        #: By table, the process and the time of every `stride`th row.
        self._samples: dict[str, Columns] = {}
        for table in self._placings:
            self._scan(table)

    def windows(self) -> Iterator[TraceWindow]:
        for process_ids in self._process_sets():
            cuts = (
                self._cuts(process_ids)
                if sum(self._weights[each] for each in process_ids) > self._size
                else []
            )
            edges = [EARLIEST, *cuts, LATEST]
            for earlier, begin, end in zip([EARLIEST, *edges], edges, edges[1:], strict=False):
                yield TraceWindow(begin, end, process_ids, earlier)

    def rows_of(self, window: TraceWindow) -> dict[str, ChosenRows]:
        own = [(window.begin_ns, window.end_ns, "1")]
        return {table: self._chosen(table, window, own) for table in self._placings}

    def frames_of(self, window: TraceWindow, launch_times: Integers) -> dict[str, ChosenRows]:
        """Where they are more than `rows_of` has: also those in which the ops were launched."""
        if window.is_first or not any(len(self._blocks[name]["first_id"]) for name in _FRAMES):
            return {}
        # The host may be ahead of the GPU, and a step that a mark begins lasts until the next.
        spans = [(window.begin_ns, window.end_ns, "1"), *self._launch_spans(window, launch_times)]
        marks = (window.earlier_begin_ns, window.begin_ns, f"kind = {MarkerKind.MARK:d}")
        return {
            "host_op": self._chosen("host_op", window, spans),
            "marker": self._chosen("marker", window, [*spans, marks]),
        }

    def _scan(self, table: str) -> None:
        placing, nothing = self._placings[table], np.zeros(0, np.int64)
        blocks, samples = (
            [dict.fromkeys(_NO_BLOCKS, nothing)],
            [dict.fromkeys(("process_id", "time"), nothing)],
        )
        times = list(dict.fromkeys(placing[:2]))
        for rows in table_batches(self._database, table, ["id", "process_id", *times]):
            rows = rows_of(rows, rows[placing.begin] != UNKNOWN)
            ids, process_ids, begin = rows["id"], rows["process_id"], rows[placing.begin]
            block, first_rows = number_keys(ids >> BLOCK_BITS, process_ids)
            blocks.append(
                {
                    "process_id": process_ids[first_rows],
                    "first_id": ids[first_rows],
                    "last_id": _greatest(block, ids),
                    "earliest": -_greatest(block, -begin),
                    "latest": _greatest(block, rows[placing.end]),
                }
            )
            samples.append(
                {"process_id": process_ids[:: self._stride].copy(), "time": begin[:: self._stride].copy()}
            )
            for process_id, count in zip(
                process_ids[first_rows].tolist(), np.bincount(block).tolist(), strict=True
            ):
                self._weights[process_id] += WEIGHTS.get(table, 0) * count
        self._blocks[table], self._samples[table] = joined_columns(blocks), joined_columns(samples)

    def _process_sets(self) -> Iterator[tuple[int, ...]]:
        """Those that share GPUs stay together. Ranks that are small share a window, and are not cut."""
        sharing = defaultdict(list)
        for process in read_processes(self._database).values():
            sharing[process.id if self._by_launch else process.gpu_numbering].append(process.id)
        gathered, weight = list[int](), 0
        for process_ids in sharing.values():
            own = sum(self._weights[each] for each in process_ids)
            if gathered and weight + own > self._size:
                yield tuple(gathered)
                gathered, weight = [], 0
            gathered, weight = gathered + process_ids, weight + own
        yield tuple(gathered)

    def _times(self, tables: Sequence[str], process_ids: Sequence[int]) -> Integers:
        """Sampled times, in order."""
        samples = joined_columns([self._samples[table] for table in tables])
        return np.sort(samples["time"][np.isin(samples["process_id"], process_ids)])

    def _cuts(self, process_ids: Sequence[int]) -> list[int]:
        times = self._times([table for table, weight in WEIGHTS.items() for _ in range(weight)], process_ids)
        count = -(-len(times) * self._stride // self._size)
        places = np.arange(1, count) * len(times) // max(count, 1)
        cuts, ops = times[places], self._times(["op"], process_ids)
        if len(ops) and len(cuts):
            # Just after an op begins its GPU is not idle, so a gap and what the host did in it stay together.
            after_op = ops[np.maximum(np.searchsorted(ops, cuts, "right") - 1, 0)] + (not self._by_launch)
            is_near = (after_op >= times[places - len(times) // count // 4]) & (after_op <= cuts + 1)
            cuts = np.where(is_near, after_op, cuts)
        return sorted({cut for cut in cuts.tolist() if 0 < cut < LATEST - 1})

    def _launch_spans(self, window: TraceWindow, times: Integers) -> list[tuple[int, int, str]]:
        """No further back than a window's worth of frames."""
        if not len(times):
            return []
        first, last = int(times.min()), int(times.max())
        frames = self._times(_FRAMES, window.process_ids)
        furthest = np.searchsorted(frames, last) - self._size // self._stride
        since = max(first, int(frames[furthest])) if furthest > 0 else first
        return [(first, first + 1, "1"), (since, last + 1, "1")]

    def _chosen(self, table: str, window: TraceWindow, spans: list[tuple[int, int, str]]) -> ChosenRows:
        """The rows that reach into any of the spans, each of which has a further condition."""
        placing, blocks = self._placings[table], self._blocks[table]
        may_have = np.any(
            [(blocks["earliest"] < end) & (blocks["latest"] >= begin) for begin, end, _ in spans], 0
        )
        blocks = rows_of(blocks, may_have & np.isin(blocks["process_id"], window.process_ids))
        ids: list[tuple[int, int]] = []
        for first, last in sorted(zip(blocks["first_id"].tolist(), blocks["last_id"].tolist(), strict=True)):
            if ids and first <= ids[-1][1] + (1 << BLOCK_BITS):
                ids[-1] = ids[-1][0], max(ids[-1][1], last)
            else:
                ids.append((first, last))
        tests = [
            f"{placing.begin} BETWEEN {begin} AND {end - 1} AND {also}"
            if placing.begin == placing.end
            else f"{placing.begin} < {end} AND {placing.end} >= {begin} AND {also}"
            for begin, end, also in spans
        ]
        condition = f"({' OR '.join(tests)}) AND {placing.condition}"
        if len(window.process_ids) < len(self._weights) or not set(self._weights) <= set(window.process_ids):
            condition += f" AND process_id IN ({', '.join(map(str, window.process_ids))})"
        return ChosenRows(ids, condition)


def _greatest(block: Integers, values: Integers) -> Integers:
    found = np.full(block.max(initial=-1) + 1, UNKNOWN)
    np.maximum.at(found, block, values)
    return found
