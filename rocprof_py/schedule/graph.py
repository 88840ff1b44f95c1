"""The dependency graph of each process of a trace, calibrated so that it gives the recorded times."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from rocprof_py.errors import CheckFailed
from rocprof_py.schedule.arrays import concatenate
from rocprof_py.schedule.dependencies import Dependencies
from rocprof_py.schedule.engine import Simulation, calibrate, simulate
from rocprof_py.schedule.gaps import Gap, find_gaps
from rocprof_py.schedule.placement import DEFAULT_QUEUE_LIMIT, traced_placement
from rocprof_py.schedule.records import Records
from rocprof_py.schedule.workload import Workload


class Graph:
    def __init__(self, work: Workload, traced_queues: int) -> None:
        self.work, self.traced_queues = work, traced_queues
        self.rules = Dependencies(work)
        self.placement = traced_placement(work, traced_queues)
        edges = concatenate(
            [*self.rules.fixed_edges(), *self.rules.queue_edges(self.placement, self.placement)]
        )
        calibration = calibrate(edges, work.recorded_times())
        self.edges, self.delays, self.times = calibration.edges, calibration.delays, calibration.times
        self.gaps: Counter[Gap] = find_gaps(self.rules, self.placement, calibration)

    def replay(self) -> Simulation:
        """Simulate with nothing changed, which must give every recorded time."""
        simulation = simulate(self.edges, self.delays)
        wrong = np.count_nonzero(
            (simulation.times != self.work.recorded_times()) & self.work.recorded_points()
        )
        if wrong:
            raise CheckFailed(f"replay as traced missed {wrong:,} recorded times; please report this trace")
        return simulation


def graphs(records: Records, traced_queues: int = DEFAULT_QUEUE_LIMIT) -> Iterator[Graph]:
    """`traced_queues` is the GPU_MAX_HW_QUEUES of the run, for a trace that does not record queues."""
    for process in records:
        yield Graph(Workload(records.database, process), traced_queues)
