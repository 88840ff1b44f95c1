"""Builds the values of counter tracks, in memory that does not grow with the trace."""

import numpy as np

from rocprof_py.base.arrays import numbered
from rocprof_py.base.columns import FOREVER, Integers, Reals

MAX_POINTS = 20_000


def thin(times: Integers, values: Reals, max_points: int) -> tuple[Integers, Reals]:
    """At most `max_points` of the points: the highest and the last of each stretch."""
    if len(times) <= max_points:
        return times, values
    if max_points < 2:
        return times[:0], values[:0]
    length = -(-len(times) // (max_points // 2))
    starts = np.arange(0, len(times), length)
    stretches = np.pad(values, (0, len(starts) * length - len(values)), constant_values=-np.inf)
    highest = starts + stretches.reshape(-1, length).argmax(axis=1)
    kept = numbered(np.append(highest, np.minimum(starts + length, len(times)) - 1))[0]
    return times[kept], values[kept]


def sum_by_time(times: Integers, changes: Integers) -> tuple[Integers, Integers]:
    """One change for each time, in order, without those that cancel out."""
    if not len(times):
        return times, changes
    order = np.argsort(times, kind="stable")
    times = times[order]
    starts = np.flatnonzero(np.concatenate(([True], times[1:] != times[:-1])))
    sums = np.add.reduceat(changes[order], starts)
    return times[starts][sums != 0], sums[sums != 0]


class Level:
    """The sum of amounts that each count for a while, such as the ops waiting on a stream.

    Exact up to MAX_POINTS changes. With more, it is sampled at regular times.
    """

    def __init__(self) -> None:
        self._times: Integers = np.zeros(0, np.int64)
        self._changes: Integers = np.zeros(0, np.int64)
        self._period = 1

    def add(self, begin: Integers, end: Integers, amount: Integers) -> None:
        times, changes = self._next_sample(np.append(begin, end)), np.append(amount, -amount)
        # Batches come roughly in order of time, so most of what is there stays as it is.
        cut = self._times.searchsorted(times.min(initial=FOREVER))
        times, changes = sum_by_time(
            np.append(self._times[cut:], times), np.append(self._changes[cut:], changes)
        )
        self._times, self._changes = (
            np.append(self._times[:cut], times),
            np.append(self._changes[:cut], changes),
        )
        if len(self._times) > MAX_POINTS:
            # A power of two, so that the new sampling times are among the old.
            self._period = 1 << (int(self._times[-1] - self._times[0]) // MAX_POINTS).bit_length()
            self._times, self._changes = sum_by_time(self._next_sample(self._times), self._changes)

    def _next_sample(self, times: Integers) -> Integers:
        return (times + (self._period - 1)) & -self._period

    def points(self) -> tuple[Integers, Reals]:
        return self._times, np.cumsum(self._changes).astype(np.float64)


class LatestValue:
    """The value of the interval that began last, and 0 while none is open. Intervals come by begin."""

    def __init__(self) -> None:
        self._times: Integers = np.zeros(0, np.int64)
        self._values: Reals = np.zeros(0)
        self._open_until: int | None = None

    def add(self, begin: Integers, end: Integers, value: Reals) -> None:
        if self._open_until is not None and self._open_until < begin[0]:
            self._append(np.array([self._open_until]), np.zeros(1))
        open_until = np.maximum.accumulate(np.maximum(end, self._open_until or 0))
        idle_from = open_until[:-1][open_until[:-1] < begin[1:]]
        times = np.concatenate((begin, idle_from))
        order = np.argsort(times, kind="stable")
        self._append(times[order], np.concatenate((value, np.zeros(len(idle_from))))[order])
        self._open_until = int(open_until[-1])

    def _append(self, times: Integers, values: Reals) -> None:
        self._times, self._values = np.append(self._times, times), np.append(self._values, values)
        if len(self._times) > 4 * MAX_POINTS:
            self._times, self._values = thin(self._times, self._values, 2 * MAX_POINTS)

    def points(self) -> tuple[Integers, Reals]:
        return np.append(self._times, self._open_until or 0), np.append(self._values, 0.0)
