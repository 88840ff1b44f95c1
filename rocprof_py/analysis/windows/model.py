"""A window, and the rows of a table that it has."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rocprof_py.base.columns import Integers

#: The memory that a row takes in an analysis, against that of a call.
WEIGHTS = {"api_call": 1, "op": 2, "marker": 1, "host_op": 1}
EARLIEST, LATEST = -(2**62), 2**62


class TraceWindow(NamedTuple):
    """The windows of one set of processes follow one another without a gap. `end_ns` is the next one's."""

    begin_ns: int = EARLIEST
    end_ns: int = LATEST
    process_ids: tuple[int, ...] = ()
    #: Of the window before.
    earlier_begin_ns: int = EARLIEST

    @property
    def is_first(self) -> bool:
        return self.begin_ns == EARLIEST

    @property
    def is_last(self) -> bool:
        return self.end_ns == LATEST

    @property
    def has_all_time(self) -> bool:
        return self.is_first and self.is_last

    def clipped(self, times: Integers) -> Integers:
        return times if self.has_all_time else np.clip(times, self.begin_ns, self.end_ns)


WHOLE = TraceWindow()


class ChosenRows(NamedTuple):
    """Those that meet `condition`, all of which lie in the rising ranges `ids`, both ends included."""

    ids: list[tuple[int, int]]
    condition: str
