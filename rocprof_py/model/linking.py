"""Links GPU work to the calls that issued it, and completes it from what those calls knew."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from rocprof_py.base.arrays import first_known, rows_by_value
from rocprof_py.base.columns import FOREVER, UNKNOWN, Mask
from rocprof_py.model.arguments import Arguments, add_argument_facts, product
from rocprof_py.model.batches import GEOMETRY, OpKind
from rocprof_py.model.call_index import CallIndex, can_link
from rocprof_py.model.capture_ranges import CaptureRanges
from rocprof_py.model.copies import describe_copies
from rocprof_py.model.diagnostics import Diagnostics
from rocprof_py.model.hip_functions import Role
from rocprof_py.model.impossible_values import clear_impossible_values
from rocprof_py.model.kernel_categories import COLLECTIVE, OTHER, kernel_category
from rocprof_py.model.kernel_names import kernel_name
from rocprof_py.model.link_diagnostics import (
    QUEUED_BEFORE,
    report_impossible_times,
    report_reversed_calls,
    report_rows,
)
from rocprof_py.model.markers import Markers
from rocprof_py.model.memory import Memory
from rocprof_py.model.rows import Rows
from rocprof_py.model.spill import Spill
from rocprof_py.model.streams import Streams
from rocprof_py.model.strings import Strings
from rocprof_py.model.waiting_rows import WaitingRows, part_of

_CAPTURE_ROLES = (Role.BEGIN_CAPTURE.value, Role.END_CAPTURE.value)
_MOST_EARLY_OPS = 300_000
_MISSING_WORK = (
    (Role.LAUNCH, "launch_without_kernel", "a kernel launch has no GPU record"),
    (Role.GRAPH_LAUNCH, "graph_launch_without_work", "a graph launch has no GPU record"),
)


class Linker:
    """Takes calls and ops in any order. Finish `streams`, `markers` and `memory` before `linked_ops`."""

    def __init__(self, scratch_folder: Path, strings: Strings, diagnostics: Diagnostics) -> None:
        self._spill = Spill(scratch_folder)
        self.streams = Streams()
        self.markers = Markers(self._spill, strings, diagnostics)
        self.capture_ranges = CaptureRanges(self.markers)
        self.memory = Memory(strings)
        self.gpu_of_device: dict[int, int] = {}
        self.with_all_graph_work: set[int] = set()  # process ids
        self.windowed: set[int] = set()  # likewise
        self._strings, self._diagnostics = strings, diagnostics
        self._calls = CallIndex(self._spill, strings)
        self._ops, self._orphans = WaitingRows(self._spill), WaitingRows(self._spill)
        self._capture_calls: list[Rows] = []
        self._kernels_of_no_launch: Counter[int] = Counter()
        self._display_name = cache(lambda symbol: strings.id_of(kernel_name(symbol)))
        self._category = cache(lambda name: strings.id_of(kernel_category(name)))

    def close(self) -> None:
        self._spill.close()

    def add_calls(self, calls: Rows, arguments: list[Arguments] | None = None) -> None:
        """Also gives the calls their stream and event."""
        add_argument_facts(calls, self._strings, arguments)
        if "stream" not in calls:
            calls["stream"] = self.streams.number(calls)
        report_reversed_calls(self._diagnostics, calls)
        self.memory.add_calls(calls)
        self._calls.add(calls)
        self._capture_calls.append(
            calls.take(np.isin(calls["role"], _CAPTURE_ROLES), ("process_id", "begin_ns", "role", "result"))
        )

    def add_untraced_calls(self, calls: Rows) -> None:
        add_argument_facts(calls, self._strings)
        self.streams.number(calls)
        self.memory.add_calls(calls)

    def add_ops(self, ops: Rows) -> None:
        self._ops.add(ops)

    def settled_ops(self) -> Iterator[Rows]:
        """Those whose calls are in. Settle `markers` first."""
        self.streams.numbers_are_in_use = True
        self.memory.settle()
        early = []
        for ops in self._ops.taken():
            calls = self._calls.calls_of(ops)
            if (waits := can_link(ops) & ~calls.known("id")).any():
                early.append(part_of(ops, waits))
                ops, calls = part_of(ops, ~waits), calls.take(~waits)
            self._link(ops, calls)
            yield ops
        # So many have lost their calls, and asking for those again and again would be slow.
        queue = self._ops if sum(ops.count for ops in early) < _MOST_EARLY_OPS else self._orphans
        for ops in early:
            queue.add(ops)

    def linked_ops(self) -> Iterator[Rows]:
        """All that are left."""
        for ops in chain(self._orphans.taken(), self._ops.taken()):
            self._link(ops, self._calls.calls_of(ops))
            yield ops
        self._report_missing_work()

    def _link(self, ops: Rows, calls: Rows) -> None:
        ops["api_id"] = calls["id"]
        ops.fill("tid", calls["tid"])
        ops.fill("stream", self.streams.renumber(calls))
        ops["marker_id"] = self.markers.around(_submissions(ops, calls))
        if "stack_id" in calls:
            ops.fill("stack_id", calls["stack_id"])
        if "capture_ns" in ops:
            ops["capture_marker_id"] = self.markers.around(_captures(ops))
        if "capture_key" in ops:
            ops["capture_marker_id"] = self.capture_ranges.marker_ids(ops)
        calls.put("is_async", calls["role"] == Role.GRAPH_LAUNCH.value, 1)
        self._number_gpus(ops)
        self._describe_kernels(ops, calls)
        describe_copies(ops, calls, self.memory, self._strings)
        clear_impossible_values(ops, self._diagnostics)
        report_impossible_times(self._diagnostics, ops, calls)
        self._report_orphans(ops)
        # These may well be the kernels of launches that seem to have none.
        of_no_launch = (
            (ops["kind"] == OpKind.KERNEL) & ~calls.known("role") & (ops.known("api_id") | ~can_link(ops))
        )
        for process_id, rows in rows_by_value(ops["process_id"][of_no_launch]):
            self._kernels_of_no_launch[process_id] += len(rows)

    def _number_gpus(self, ops: Rows) -> None:
        gpus = ops["device_id"].copy()
        for device, gpu in self.gpu_of_device.items():
            gpus[ops["device_id"] == device] = gpu
        ops.fill("gpu", gpus)

    def _describe_kernels(self, ops: Rows, calls: Rows) -> None:
        is_kernel = ops["kind"] == OpKind.KERNEL
        symbol = np.where(is_kernel, first_known(calls["kernel_name"], ops["name"]), UNKNOWN)
        name = self._strings.map(symbol, self._display_name)
        ops["name"] = np.where(is_kernel, name, ops["name"])
        ops["symbol"] = np.where(symbol != name, symbol, UNKNOWN)
        collective = self._strings.id_of(COLLECTIVE)
        category = first_known(self._strings.map(name, self._category), self._strings.id_of(OTHER))
        ops.fill("collective", (category == collective).astype(np.int64), is_kernel)
        ops.fill("category", np.where(ops["collective"] > 0, collective, category), is_kernel)
        for dimension in GEOMETRY:
            if ops[dimension].min(initial=0) == UNKNOWN:
                ops.fill(dimension, calls[dimension], is_kernel)
        for shape in ("grid", "workgroup"):
            ops.fill(f"{shape}_size", product([ops[f"{shape}_{axis}"] for axis in "xyz"]))

    def _report_orphans(self, ops: Rows) -> None:
        unlinked = can_link(ops) & ~ops.known("api_id") & (ops["kind"] != OpKind.BARRIER)
        message = "the call that issued this GPU work is not in the trace; the work is kept, unlinked"
        orphans = ops.take(unlinked, ("process_id", "correlation_id", "source", "line"))
        for process_id, rows in rows_by_value(orphans["process_id"]):
            first_id = FOREVER if process_id in self.windowed else self._calls.first_id(process_id)
            if first_id is not None:
                early = orphans["correlation_id"][rows] < first_id
                self._diagnostics.add("queued_before_trace", "info", QUEUED_BEFORE, count=int(early.sum()))
                lost = orphans.take(rows[~early])
                report_rows(self._diagnostics, "orphan_op", message, lost, self._strings)

    def _report_missing_work(self) -> None:
        captures = Rows.concatenate(self._capture_calls).sorted_by("begin_ns")
        missing: Counter[tuple[int, Role]] = Counter()
        for process_id, calls in self._calls.work_calls_without_op():
            ran = (calls["result"] <= 0) & ~_while_capturing(
                calls, captures.take(captures["process_id"] == process_id)
            )
            for role, _, _ in _MISSING_WORK:
                missing[process_id, role] += int((ran & (calls["role"] == role.value)).sum())
        for process_id in {process_id for process_id, _ in missing} - self.windowed:
            if process_id in self.with_all_graph_work:
                empty = missing.pop((process_id, Role.GRAPH_LAUNCH), 0)
                self._diagnostics.add("empty_graph", "info", "a graph had no work for a GPU", count=empty)
            unexplained = self._kernels_of_no_launch[process_id]
            for role, code, message in _MISSING_WORK:
                self._diagnostics.add(code, "warning", message, count=missing[process_id, role] - unexplained)
                unexplained = max(0, unexplained - missing[process_id, role])


def _submissions(ops: Rows, calls: Rows) -> Rows:
    """The moment at which each op's thread issued it."""
    begin_ns = first_known(calls["begin_ns"], ops["dispatch_ns"])
    end_ns = first_known(calls["end_ns"], begin_ns)
    return Rows(
        ops.count,
        {"process_id": ops["process_id"], "tid": ops["tid"], "begin_ns": begin_ns, "end_ns": end_ns},
    )


def _captures(ops: Rows) -> Rows:
    """The moment at which a thread captured each op into its graph."""
    times = dict.fromkeys(("begin_ns", "end_ns"), ops["capture_ns"])
    return Rows(ops.count, {"process_id": ops["process_id"], "tid": ops["capture_tid"], **times})


def _while_capturing(calls: Rows, captures: Rows) -> Mask:
    """Whether a stream was being captured into a graph, when a launch runs nothing."""
    begins = captures["role"] == Role.BEGIN_CAPTURE.value
    open_captures = np.cumsum(np.where(begins, captures["result"] <= 0, -1))
    return np.append(0, open_captures)[np.searchsorted(captures["begin_ns"], calls["begin_ns"])] > 0
