"""What is worked out once for a trace, and shared by the activities of its processes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from rocprof_py.analysis.frames.forest import HostFrames
from rocprof_py.analysis.processes import read_processes
from rocprof_py.analysis.records import IS_KERNEL, IS_WORK, Calls, Ops, table_batches
from rocprof_py.analysis.run import run_span
from rocprof_py.analysis.steps.finding import StepFinder
from rocprof_py.analysis.time_axis import trace_start
from rocprof_py.analysis.usable_times import TIMED
from rocprof_py.analysis.windows.model import WHOLE
from rocprof_py.base.arrays import rows_by_value
from rocprof_py.base.columns import UNKNOWN
from rocprof_py.reports.missing_records import MissingRecords
from rocprof_py.reports.process_trace import HeldRecords, ProcessTrace, call_batches, op_batches
from rocprof_py.reports.trace_outline import TraceOutline
from rocprof_py.store.database import Database

if TYPE_CHECKING:
    from rocprof_py.ranks.collective_facts import CollectiveFacts
    from rocprof_py.ranks.stragglers import Stragglers

PYTORCH, VLLM, SGLANG = "PyTorch", "vLLM", "SGLang"
# By the names of frames, operators and kernels. SGLang runs some of vLLM's kernels, and both run on PyTorch.
_SIGNS = {
    SGLANG: ("*sglang/*", "sgl_kernel::*"),
    VLLM: ("*vllm/*", "vllm::*", "void vllm::*"),
    PYTORCH: ("aten::*", "*at::native::*", "ProfilerStep*"),
}


class WholeTrace:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._read_ops: Callable[[], Iterable[Ops]] = partial(op_batches, database)
        self._read_calls: Callable[[], Iterable[Calls]] = partial(call_batches, database)
        self.show(database)

    def show(self, window: Database) -> None:
        """Makes the frames, the steps and the collectives those of a window."""
        self._window, self.step_finder = window, StepFinder(window)
        for name in ("frames", "collective_facts"):
            vars(self).pop(name, None)

    def take_records(self, records: HeldRecords) -> list[ProcessTrace]:
        """Where all are in memory, nothing need be read again."""
        self.run, self.start_ns = records.run(), records.start_ns()
        traces = records.traces(WHOLE)
        ops, calls = [trace.all_ops for trace in traces], [trace.all_calls for trace in traces]
        self._read_ops, self._read_calls = lambda: ops, lambda: calls
        return traces

    def take_outline(self, outline: TraceOutline) -> None:
        self.missing = outline.missing
        self.run = run_span(self._database, *outline.outermost_calls, *outline.outermost_ops)
        self.start_ns = trace_start(
            self._database, *outline.outermost_calls, *outline.outermost_ops_without_call
        )

    @cached_property
    def run(self) -> tuple[int, int]:
        return run_span(self._database)

    @cached_property
    def start_ns(self) -> int:
        return trace_start(self._database)

    @cached_property
    def missing(self) -> MissingRecords:
        return MissingRecords(self._database, self._read_ops, self._read_calls, timed_only=True).add_all()

    @cached_property
    def gpus(self) -> dict[int, dict[int, bool]]:
        """By process and GPU, whether any of its ops has a call. One window may not show that."""
        sql = f"SELECT DISTINCT process_id, gpu, api_id NOT NULL FROM op WHERE {IS_WORK} AND {TIMED}"
        found: dict[int, dict[int, bool]] = defaultdict(dict)
        for process_id, gpu, has_call in sorted(self._database.rows(sql), key=itemgetter(2)):
            found[process_id][UNKNOWN if gpu is None else gpu] = bool(has_call)
        return found

    @cached_property
    def kernel_begins(self) -> dict[int, tuple[int, int]]:
        """By process, when its first kernel began, and its last."""
        found: dict[int, tuple[int, int]] = {}
        for ops in table_batches(
            self._database, "op", ("process_id", "begin_ns"), f"{IS_KERNEL} AND {TIMED}"
        ):
            for process_id, rows in rows_by_value(ops["process_id"]):
                times = np.append(ops["begin_ns"][rows], np.array(found.get(process_id, ()), np.int64))
                found[process_id] = int(times.min()), int(times.max())
        return found

    @cached_property
    def frames(self) -> HostFrames:
        return HostFrames(self._window)

    @cached_property
    def framework(self) -> str | None:
        for name, patterns in _SIGNS.items():
            matches = " OR ".join(["text GLOB ?"] * len(patterns))
            if self._database.scalar(f"SELECT 1 FROM string WHERE {matches} LIMIT 1", patterns):
                return name
        return None

    @cached_property
    def collective_facts(self) -> dict[int, CollectiveFacts]:
        """By op id."""
        from rocprof_py.ranks.collective_facts import read_collectives

        return {kernel.id: kernel.facts for kernel in read_collectives(self._window)}

    @cached_property
    def stragglers(self) -> Stragglers:
        from rocprof_py.ranks.gpu_work import collective_work
        from rocprof_py.ranks.stragglers import find_stragglers

        processes = read_processes(self._database)
        return find_stragglers(collective_work(self._database) if len(processes) > 1 else (), processes)
