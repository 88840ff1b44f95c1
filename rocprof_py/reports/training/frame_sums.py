"""What the reports on operators, shapes and modules share: they add up a trace's windows by name."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from rocprof_py.analysis.frames.forest import HostFrames
from rocprof_py.analysis.frames.launched import FramedOps, read_framed
from rocprof_py.analysis.windows import window_notes, windows_by_launch
from rocprof_py.base.columns import Integers
from rocprof_py.reports.table import Table
from rocprof_py.reports.tally import Tally
from rocprof_py.store.database import Database

Name = TypeVar("Name", bound=Hashable)


class FrameReport(Protocol):
    def add(self, frames: HostFrames, ops: FramedOps) -> None: ...

    def table(self) -> Table: ...


def frame_tables(database: Database, *reports: FrameReport) -> list[Table]:
    for connection, _ in windows_by_launch(database):
        framed = read_framed(connection)
        for report in reports:
            report.add(*framed)
        del framed
    return [report.table() for report in reports]


def backward_notes(database: Database, frames_had_backward: bool) -> list[str]:
    consequence = "backward work has no forward operator where an edge lies between the two"
    return window_notes(database, consequence) if frames_had_backward else []


class FirstSight:
    """A frame counts once, though it may launch work in several windows."""

    def __init__(self) -> None:
        self._seen: Integers = np.zeros(0, np.int64)

    def new(self, frames: HostFrames, rows: Integers) -> Integers:
        """Those of the rows that were not given in an earlier window."""
        keys = frames.keys()
        still_open = self._seen[np.isin(self._seen, keys)]
        rows = rows[~np.isin(keys[rows], still_open)]
        self._seen = np.append(still_open, keys[rows])
        return rows


class SumsByName(Generic[Name]):
    """Names are kept, in order, from when they first have a value."""

    def __init__(self) -> None:
        self._numbers: dict[Name, int] = {}
        self._tally = Tally("name")

    def add(self, names: Sequence[Name], **values: Integers) -> None:
        rows = np.flatnonzero(np.any(list(values.values()), axis=0))
        numbers = [self._numbers.setdefault(names[row], len(self._numbers)) for row in rows.tolist()]
        own = {name: column[rows] for name, column in values.items()}
        self._tally.add({"name": np.array(numbers, np.int64)}, **own)

    @property
    def names(self) -> list[Name]:
        return list(self._numbers)

    def __getitem__(self, value: str) -> Integers:
        return self._tally.total(value)
