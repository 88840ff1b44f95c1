"""Pairs ROCTx calls into ranges, and finds the range that a call was made in."""

import numpy as np

from rocprof_py.model.batches import MarkerKind, MarkerOperation
from rocprof_py.model.columns import FOREVER, UNKNOWN, Integers, first_known, group_numbers
from rocprof_py.model.diagnostics import Diagnostics
from rocprof_py.model.faults import report_rows
from rocprof_py.model.nesting import INTERVAL_COLUMNS, innermost, nest
from rocprof_py.model.rows import Rows
from rocprof_py.model.strings import Strings
from rocprof_py.native import loops
from rocprof_py.native.columns import pointer, size

# Kind of range -> the calls that open and close it, and the column within which the two pair.
_RANGES = {
    MarkerKind.PUSH_POP: (MarkerOperation.PUSH, MarkerOperation.POP, "tid"),
    MarkerKind.START_STOP: (MarkerOperation.START, MarkerOperation.STOP, "range_id"),
}


def _markers(openings: Rows, kind: MarkerKind, end_ns: Integers) -> Rows:
    markers = Rows(openings.count, {name: openings[name] for name in ("process_id", "tid", "name")})
    markers["begin_ns"], markers["end_ns"] = openings["time_ns"], end_ns
    markers.fill("kind", kind)
    markers.fill("range_id", openings["range_id"], kind == MarkerKind.START_STOP)
    return markers


class Markers:
    """Holds all markers in memory, at about 70 bytes each."""

    def __init__(self, strings: Strings, diagnostics: Diagnostics) -> None:
        self._strings, self._diagnostics = strings, diagnostics
        self._events: list[Rows] = []
        self._whole: list[Rows] = []
        self._all = Rows(0)

    def add(self, markers: Rows) -> None:
        markers.fill(
            "kind", np.where(markers["end_ns"] == markers["begin_ns"], MarkerKind.MARK, MarkerKind.PUSH_POP)
        )
        self._whole.append(markers)

    def add_events(self, events: Rows) -> None:
        self._events.append(events)

    def finish(self) -> Rows:
        """All markers, with their ids, depths and parents."""
        events = Rows.concatenate(self._events)
        self._events.clear()
        marks = events.take(events["operation"] == MarkerOperation.MARK)
        self._whole += [self._paired(events, kind) for kind in _RANGES]
        self._whole.append(_markers(marks, MarkerKind.MARK, marks["time_ns"]))
        del events
        markers = Rows.concatenate(self._whole)
        self._whole.clear()
        markers = markers.sorted_by("process_id", "begin_ns")
        parent, depth = nest(markers, markers["kind"] == MarkerKind.PUSH_POP)
        on_stack = markers["kind"] != MarkerKind.START_STOP
        markers["id"] = np.arange(1, markers.count + 1)
        markers["depth"] = np.where(on_stack, depth, 0)
        markers["parent_id"] = np.where(on_stack & (parent >= 0), parent + 1, UNKNOWN)
        self._all = markers.take(markers["kind"] != MarkerKind.MARK, (*INTERVAL_COLUMNS, "id", "kind"))
        return markers

    def around(self, calls: Rows) -> Integers:
        """The id of the innermost range on each call's thread, else of a start/stop range of its process."""
        found = np.full(calls.count, UNKNOWN)
        timed = calls.known("begin_ns")
        if not self._all.count or not timed.any():
            return found
        first, last = calls["begin_ns"][timed].min(), calls["begin_ns"][timed].max()
        ranges = self._all
        ranges = ranges.take((ranges["begin_ns"] <= last) & (first_known(ranges["end_ns"], FOREVER) >= first))
        for kind, scope in (MarkerKind.PUSH_POP, ("tid",)), (MarkerKind.START_STOP, ()):
            names = ("process_id", *scope, "begin_ns", "end_ns", "id")
            candidates = ranges.take(ranges["kind"] == kind, names)
            waiting = np.flatnonzero(timed & (found == UNKNOWN))
            if candidates.count and len(waiting):
                row = innermost(candidates, calls.take(waiting, names))
                found[waiting] = np.where(row >= 0, candidates["id"][row], UNKNOWN)
        return found

    def _paired(self, events: Rows, kind: MarkerKind) -> Rows:
        opening, closing, scope = _RANGES[kind]
        events = events.take(np.isin(events["operation"], (opening, closing)))
        events = events.sorted_by("process_id", scope, "time_ns")
        opens = events["operation"] == opening
        partner = np.empty(events.count, np.int64)
        stack = group_numbers(events["process_id"], events[scope])
        loops().pair_pushes(size(events.count), pointer(stack), pointer(opens, np.bool_), pointer(partner))
        faults = (
            ("unclosed_range", opens, "a ROCTx range was never closed; it is kept with no end"),
            ("unmatched_range_end", ~opens, "a ROCTx range was closed that was not open"),
        )
        for code, side, message in faults:
            report_rows(self._diagnostics, code, message, events.take(side & (partner < 0)), self._strings)
        end_ns = np.where(partner >= 0, events["time_ns"][partner], UNKNOWN)
        return _markers(events.take(opens), kind, end_ns[opens])
