"""A process's trace together with what follows from it: gaps, and the time that a change could win."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rocprof_py.analysis.caveats import ran_one_kernel_at_a_time
from rocprof_py.analysis.intervals import Intervals
from rocprof_py.analysis.steps.model import IssuedOps
from rocprof_py.analysis.steps.timing import TimedSteps
from rocprof_py.analysis.usable_times import TIMED
from rocprof_py.base.arrays import rows_by_value
from rocprof_py.base.columns import FOREVER, UNKNOWN, Integers
from rocprof_py.counters.gpus import GivenGpu
from rocprof_py.model.batches import OpKind
from rocprof_py.reports.faults import lost_records_anywhere
from rocprof_py.reports.gaps import (
    LONG_GAP_NS,
    GapClass,
    Gaps,
    HostActivity,
    find_gaps,
    held_by,
    host_activity,
)
from rocprof_py.reports.held_windows import held_windows
from rocprof_py.reports.missing_records import unseen_work
from rocprof_py.reports.process_trace import ProcessTrace
from rocprof_py.reports.whole_trace import WholeTrace
from rocprof_py.store.cut_marks import has_holes
from rocprof_py.store.database import Database
from rocprof_py.store.meta import read_meta


class EarlierWork(NamedTuple):
    first_kernel_ns: int = FOREVER
    #: By GPU, when its last op ended.
    busy_until: Mapping[int, int] = {}
    #: When the first step or operator began, if no op has followed yet.
    idle_since: int = FOREVER

    def with_that_of(self, activity: Activity) -> EarlierWork:
        ends = {gpu: int(activity.ops.end_ns[rows].max()) for gpu, rows in rows_by_value(activity.ops.gpu)}
        since = min(
            [
                self.idle_since,
                *activity.window.clipped(np.array(activity._frame_times[:1], np.int64)).tolist(),
            ]
        )
        return EarlierWork(activity.first_kernel_ns, {**self.busy_until, **ends}, since)


_NO_EARLIER_WORK = EarlierWork()


@dataclass(frozen=True)
class Activity(ProcessTrace):
    """What an advice rule is given: one process's `calls`, `ops` and idle `gaps`, as numpy columns.

    `strings.text(name_id)` gives a name, and `database` runs SQL on the whole trace's views. A very large
    trace comes as one activity for each `window` of its time.
    """

    #: The other processes that use the same GPUs.
    neighbours: Sequence[ProcessTrace]
    #: Why no gap in this trace can be believed, if so.
    gaps_untrusted: str | None
    #: What the user tells about the GPU.
    given_gpu: GivenGpu | None = None
    #: The `whole` of the other processes' activities, so that it is worked out once.
    shared: WholeTrace | None = None
    #: What the windows before this one have shown.
    earlier: EarlierWork = _NO_EARLIER_WORK

    @cached_property
    def whole(self) -> WholeTrace:
        """What holds for all processes: the run, the framework and the host's frames."""
        return self.shared or WholeTrace(self.database)

    @cached_property
    def steps(self) -> TimedSteps:
        """The steps of the process's loop. `owner` has the step of each of `ops`."""
        issued = IssuedOps.of(self.ops, self._has_launch_calls)
        return TimedSteps.of(self.whole.step_finder.of(self.process.id, issued), issued)

    @cached_property
    def working_span(self) -> tuple[int, int]:
        """The run without the program's start-up and exit: its ops, steps and operators."""
        records = self.ops if len(self.ops) else self.calls
        times = [int(records.begin_ns.min()), int(records.end_ns.max())] if len(records) else []
        times += self._frame_times
        begin, end = self.window.clipped(np.array([min(times, default=0), max(times, default=0)])).tolist()
        return begin, end

    @cached_property
    def _frame_times(self) -> list[int]:
        """When the marked steps begin and end, or else when the first operator begins."""
        if self.steps.steps.are_marked:
            return [int(self.steps.begin_ns[0]), int(self.steps.end_ns.max())]
        sql = f"SELECT min(begin_ns) FROM host_op WHERE process_id = ? AND {TIMED}"
        found = [] if self.gaps_untrusted else self.database.rows(sql, [self.process.id])
        return [time for (time,) in found if time is not None]

    @property
    def shows_host_waits(self) -> bool:
        """Whether the trace can tell that a GPU waited for the host."""
        return not self.gaps_untrusted and self._has_launch_calls

    @cached_property
    def _has_launch_calls(self) -> bool:
        is_seen = bool((self.ops.call_begin_ns != UNKNOWN).any())
        return is_seen or (not self.window.has_all_time and any(self.whole.gpus[self.process.id].values()))

    def waiting_for_host(self, gpu: int) -> Intervals:
        """When a GPU was idle, and the host had given it nothing to do."""
        if not self.shows_host_waits:
            return Intervals.empty()
        late, own = (
            self.gaps[(self.gaps.gpu == gpu) & (self.gaps.kind == GapClass.HOST_LATE)],
            self.ops.gpu == gpu,
        )
        if not own.any():
            return Intervals(np.array([0]), np.array([FOREVER // 2]))
        first = int(own.argmax())
        issued = min(self.ops.call_end_ns[first], self.ops.begin_ns[first])
        done = int(self.ops.end_ns[own].max())
        edges = np.array([[0, max(issued, 0)], [max(done, self.unseen.end.max(initial=0)), FOREVER // 2]])
        return Intervals.union_of(np.append(late.begin_ns, edges[:, 0]), np.append(late.end_ns, edges[:, 1]))

    @cached_property
    def holders(self) -> Integers:
        """For each of `ops`, the kind of wait that was put on its stream just before it, if any."""
        return held_by(self)

    @cached_property
    def unseen(self) -> Intervals:
        """The times in which the GPU may have run work whose records are missing."""
        return unseen_work(self, self.whole.missing)

    @cached_property
    def gaps(self) -> Gaps:
        """The periods in which a GPU was idle, without those that another process mostly filled."""
        since = min(self.working_span[0], self.earlier.idle_since)
        gaps = find_gaps(self, self.holders, self.unseen, since, self.earlier.busy_until)
        if self.gaps_untrusted:
            gaps = replace(gaps, kind=np.full(len(gaps), GapClass.UNKNOWN))
        filled = np.zeros(len(gaps), np.int64)
        for gpu in np.unique(gaps.gpu) if self.neighbours else ():
            others = [neighbour.ops[neighbour.ops.gpu == gpu] for neighbour in self.neighbours]
            begin, end = [ops.begin_ns for ops in others], [ops.end_ns for ops in others]
            busy = Intervals.union_of(np.concatenate(begin), np.concatenate(end))
            filled += busy.within(gaps.begin_ns, gaps.end_ns) * (gaps.gpu == gpu)
        return gaps[2 * filled <= gaps.duration_ns]

    @cached_property
    def long_gaps(self) -> Gaps:
        """The gaps that are long enough to be explained one by one."""
        return self.gaps[self.gaps.duration_ns >= LONG_GAP_NS]

    @property
    def unseen_idle_ns(self) -> int:
        """The time in long gaps that may hold work whose records are missing."""
        gaps = self.long_gaps[self.long_gaps.unseen > 0]
        return Intervals.union_of(gaps.begin_ns, gaps.end_ns).total

    @cached_property
    def during_long_gaps(self) -> HostActivity:
        """What the host was doing in each long gap."""
        return host_activity(self._whole_calls, self.long_gaps)

    @cached_property
    def spoken_for(self) -> Intervals:
        """When the host's doings cost nothing: a kernel ran or may have run, or queued work was held."""
        kernels = self.ops[self.ops.kind == OpKind.KERNEL]
        computing = Intervals.union_of(kernels.begin_ns, kernels.end_ns)
        queued = self.gaps[self.gaps.kind == GapClass.QUEUED]
        # A short gap is the GPU's own only where the next kernel was already there.
        back_to_back = (queued.issued_ns <= queued.begin_ns) & np.isin(queued.id, kernels.id)
        held = queued[back_to_back | (queued.duration_ns >= LONG_GAP_NS)]
        since = np.where(held.duration_ns >= LONG_GAP_NS, held.issued_ns, held.begin_ns)
        return computing | Intervals.union_of(since, held.end_ns) | self.unseen

    def exposed(self, begin: Integers, end: Integers) -> Integers:
        """How much of each window is not spoken for."""
        return np.maximum(end - begin, 0) - self.spoken_for.within(begin, end)

    @cached_property
    def first_kernel_ns(self) -> int:
        """When the first kernel began."""
        return int(
            self.ops.begin_ns[self.ops.kind == OpKind.KERNEL].min(initial=self.earlier.first_kernel_ns)
        )

    @cached_property
    def span_ns(self) -> int:
        """The length of `working_span`."""
        return self.working_span[1] - self.working_span[0]


def why_gaps_are_untrusted(database: Database) -> str | None:
    if ran_one_kernel_at_a_time(database):
        return "serial counter collection ran the kernels one at a time"
    if lost_records_anywhere(database):
        return "records are missing, and the trace does not say where"
    if has_holes(read_meta(database)):
        return "work was cut from this trace"
    return None


def read_activities(
    database: Database, visit: Callable[[Activity], object], given: GivenGpu | None = None
) -> Iterator[WholeTrace]:
    """Visits each process that has calls or ops, once for each window.

    Yields whenever the processes that it has visited have had their last.
    """
    untrusted, whole = why_gaps_are_untrusted(database), WholeTrace(database)
    earlier: dict[int, EarlierWork] = {}

    def visit_all(traces: list[ProcessTrace]) -> None:
        sharing = defaultdict(list)
        for trace in traces:
            sharing[trace.process.gpu_numbering].append(trace)
        for own in sharing.values():
            for trace in own:
                records = trace.database, trace.strings, trace.process, trace.all_calls, trace.all_ops
                neighbours = [other for other in own if other is not trace]
                before = earlier.get(trace.process.id, _NO_EARLIER_WORK)
                visit(
                    activity := Activity(
                        *records, neighbours, untrusted, given, whole, before, window=trace.window
                    )
                )
                if not trace.window.is_last:
                    earlier[trace.process.id] = before.with_that_of(activity)

    for window, traces in held_windows(database, whole):
        visit_all(traces)
        if window.is_last:
            yield whole
