"""stats --report critical-path: what the time on the critical path is spent on."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from rocprof_py.analysis.windows import window_notes, windows_by_launch
from rocprof_py.base.arrays import first_known, rows_by_key, rows_by_value
from rocprof_py.base.columns import to_numpy, whole
from rocprof_py.base.units import percent
from rocprof_py.reports.table import Table
from rocprof_py.schedule.critical_path import HOST_CODE, critical_path
from rocprof_py.schedule.missing_facts import MissingFact, describe_gaps
from rocprof_py.store.database import Database

_COLUMNS = ("rank", "pid", "kind", "name", "count", "total_ns", "path_pct")
_MEANING = (
    "Only what is on this path can shorten the run; `rocprof-py schedule --speedup` tells by how much. "
    "The time that a call waits for the GPU counts for the ops that it waits for."
)
_OF_WINDOWS = "this is the chain of their paths, each of which leads to its own window's end"
_IN_EVERY_WINDOW = (MissingFact.NO_FLAGS, MissingFact.THREADS, MissingFact.PROCESSES)


def critical_path_report(database: Database) -> Table:
    paths: dict[int, _PathTotals] = defaultdict(_PathTotals)
    gaps: Counter[MissingFact] = Counter()
    repeating: Counter[MissingFact] = Counter()
    for connection, window in windows_by_launch(database):
        path = critical_path(connection)
        for process, steps in rows_by_value(to_numpy(path.steps["process_id"])):
            paths[process].add(path.steps.slice(steps[0], len(steps)))
        repeating |= Counter({fact: path.gaps.pop(fact, 0) for fact in _IN_EVERY_WINDOW})
        gaps += path.gaps + (repeating if window.is_last else Counter())
        if window.is_last:
            repeating.clear()
        del path
    processes = {process: facts for process, *facts in database.rows("SELECT id, rank, pid FROM process")}
    rows = [(*processes[process], *row) for process in sorted(paths) for row in paths[process].rows()]
    notes = [_MEANING, *describe_gaps(gaps).values(), *window_notes(database, _OF_WINDOWS)]
    hidden = ["rank", "pid"] if len(processes) == 1 else []
    return Table("Critical path", _COLUMNS, rows, notes=notes, detail_columns=hidden)


class _PathTotals:
    """One process's path, by kind and name. That of each window counts from the end of the one before."""

    def __init__(self) -> None:
        self._counts, self._times = Counter[tuple[str, str | None]](), Counter[tuple[str, str | None]]()
        self._end_ns: int | None = None

    def add(self, steps: pa.Table) -> None:
        begin, end = to_numpy(steps["begin_ns"]), to_numpy(steps["end_ns"])
        since = int(begin[0]) if self._end_ns is None else self._end_ns
        if begin[0] > since:
            self._counts[HOST_CODE] += 1
            self._times[HOST_CODE] += int(begin[0]) - since
        self._end_ns, first = max(since, int(end[-1])), int(np.searchsorted(end, since, "right"))
        steps, begin, end = steps.slice(first), np.maximum(begin[first:], since), end[first:]
        kinds, names = whole(steps["kind"]), whole(steps["name"])
        # One call can give two steps, before and after its wait.
        record, lengths = first_known(to_numpy(steps["api_id"]), begin), end - begin
        for _, rows in rows_by_key(to_numpy(kinds.indices), to_numpy(names.indices)) if len(steps) else ():
            key = kinds[rows[0]].as_py(), names[rows[0]].as_py()
            self._counts[key] += 1 + int(np.count_nonzero(np.diff(np.sort(record[rows], kind="stable"))))
            self._times[key] += int(lengths[rows].sum())

    def rows(self) -> Iterator[tuple[Any, ...]]:
        whole_path = self._times.total()
        for key, time in self._times.most_common():
            yield *key, self._counts[key], time, percent(time, whole_path)
