"""What every window must know of a trace that is too large for memory, found in one pass over its records."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from rocprof_py.analysis.records import Calls, Columns, Ops
from rocprof_py.analysis.usable_times import has_begin, usable_times
from rocprof_py.base.columns import UNKNOWN
from rocprof_py.model.batches import OpKind
from rocprof_py.reports.missing_records import MissingRecords
from rocprof_py.reports.process_trace import call_batches, op_batches
from rocprof_py.store.database import Database


class TraceOutline:
    """It is whole once both scans have ended. Each may run on its own thread, and yields after a batch."""

    def __init__(self, database: Database) -> None:
        self._for_calls, self._for_ops = database.twin(), database.twin()
        readers = partial(op_batches, database), partial(call_batches, database)
        self.missing = MissingRecords(self._for_calls, *readers, timed_only=True)
        #: The times of a few records, among them the first and the last of each sort.
        self.outermost_calls: list[Columns] = []
        self.outermost_ops: list[Columns] = []
        self.outermost_ops_without_call: list[Columns] = []

    def scan_calls(self) -> Iterator[None]:
        for calls in call_batches(self._for_calls):
            self.missing.add_calls(calls)
            self.outermost_calls.append(_outermost(calls))
            yield

    def scan_ops(self) -> Iterator[None]:
        for ops in op_batches(self._for_ops, with_barriers=True):
            self.missing.add_ops(ops[ops.kind != OpKind.BARRIER])
            self.outermost_ops.append(_outermost(ops))
            self.outermost_ops_without_call.append(_outermost(ops[ops.api_id == UNKNOWN]))
            yield


def _outermost(records: Calls | Ops) -> Columns:
    begin, end = records.begin_ns, records.end_ns
    rows = []
    for chosen in map(np.flatnonzero, (usable_times(begin, end), has_begin(begin, end))):
        if len(chosen):
            rows += [chosen[begin[chosen].argmin()], chosen[end[chosen].argmax()]]
    return {"begin_ns": begin[rows], "end_ns": end[rows]}
