"""The host side of a process: the calls of each thread, one after the other."""

import numpy as np

from rocprof_py.model.columns import Integers, Mask, group_numbers
from rocprof_py.model.hip_functions import Role
from rocprof_py.schedule.arrays import NONE, Lanes, find_rows, inverse, select, take
from rocprof_py.schedule.records import Calls


def program_calls(calls: Calls, issuing_ids: Integers) -> Calls:
    """Without the threads of HIP itself. These call only HSA, in answer to the others, and set no pace."""
    if calls.is_hsa.all() or not calls.is_hsa.any():
        return calls
    of_program = ~calls.is_hsa | np.isin(calls.id, issuing_ids)
    return select(calls, np.isin(calls.tid, np.unique(calls.tid[of_program])))


class Host:
    """The outermost calls, by thread and time. A call inside another is a part of it."""

    def __init__(self, calls: Calls) -> None:
        lasts = calls.end > calls.begin
        order = np.lexsort((-calls.end, lasts, calls.begin, calls.tid))
        begin, end = calls.begin[order], calls.end[order]
        thread = group_numbers(calls.tid[order])
        reach = take(end, Lanes(thread).greatest_before(end), 0)
        outermost = (end > reach) | (begin >= reach)

        self.calls = select(calls, order[outermost])
        self.threads = Lanes(thread[outermost])
        self._ids = calls.id
        self._outermost_of = (np.cumsum(outermost) - 1)[inverse(order)]

        # One order of all begins and ends, in which a call begins after the one before it ends.
        moments = np.column_stack([np.maximum(begin, reach)[outermost], self.calls.end]).ravel()
        by_time = np.argsort(moments, kind="stable")
        self._moments = moments[by_time]
        turns = inverse(by_time)
        self.begin_turn, self.end_turn = turns[0::2], turns[1::2]

    def __len__(self) -> int:
        return len(self.calls.id)

    def outermost(self, api_ids: Integers) -> Integers:
        """The row of each call, or of the call around it; NONE for an unknown call."""
        return take(self._outermost_of, find_rows(self._ids, api_ids))

    def turn_at(self, times: Integers) -> Integers:
        """The last turn that lies before each time."""
        return np.searchsorted(self._moments, times, "left") - 1

    def has_role(self, *roles: Role) -> Mask:
        return np.isin(self.calls.role, [role.value for role in roles])

    def capturing(self) -> Mask:
        """The calls made while their thread captured a graph, which put nothing on a stream."""
        begins = self.has_role(Role.BEGIN_CAPTURE)
        if not begins.any():
            return begins
        last_switch = self.threads.previous(among=begins | self.has_role(Role.END_CAPTURE))
        return (last_switch != NONE) & begins[last_switch]
