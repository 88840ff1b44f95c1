"""The columns of one process that its dependency graph is built from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocprof_py.errors import CheckFailed
from rocprof_py.model.columns import UNKNOWN, Integers, Mask
from rocprof_py.model.hip_functions import Role, hip_function
from rocprof_py.schedule.arrays import NONE, find_rows, read_integers, select
from rocprof_py.schedule.names import texts_by_id
from rocprof_py.store.database import Database

# Leaves room for sums of times, and is 146 years.
LATEST_TIME = 1 << 62
_SECOND = 10**9


def usable(begin: Integers, end: Integers) -> Mask:
    """Times that can be scheduled: known, not stamped 0, and not reversed."""
    clock_starts_here = (begin == 0) & (end > 0) & (end <= _SECOND)
    return ((begin > 0) | clock_starts_here) & (end >= begin) & (end < LATEST_TIME)


@dataclass
class Calls:
    id: Integers
    tid: Integers
    begin: Integers
    end: Integers
    name_id: Integers
    stream: Integers
    event: Integers
    role: Integers  # the value of a Role; OTHER if the call failed
    is_async: Mask
    is_hip: Mask


@dataclass
class Ops:
    id: Integers
    kind: Integers
    begin: Integers
    end: Integers
    name_id: Integers
    gpu: Integers
    queue: Integers
    runtime_queue: Integers
    stream: Integers
    api_id: Integers
    on_device: Integers  # 1 for a copy from device to device
    pageable: Integers  # 1 if a side of a copy is pageable, UNKNOWN if that is not known
    skew: Integers  # what was added to the recorded times


@dataclass
class Process:
    id: int
    calls: Calls  # by id
    ops: Ops  # by id
    unusable: int  # calls and ops that are left out for their times


class Records:
    """Reads a trace one process at a time, since no dependency crosses processes."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._process_ids = [found for (found,) in database.rows("SELECT id FROM process ORDER BY id")]
        self._id_spans: dict[str, dict[int, tuple[int, int]]] = {}

    def __iter__(self) -> Iterator[Process]:
        return map(self._read_process, self._process_ids)

    def read(self, table: str, columns: str, process_id: int) -> dict[str, Integers]:
        """Integer columns of a process's rows, by id."""
        if len(self._process_ids) == 1:
            return read_integers(self.database, f"SELECT {columns} FROM {table} ORDER BY rowid")
        if table not in self._id_spans:
            spans = self.database.rows(f"SELECT process_id, min(rowid), max(rowid) FROM {table} GROUP BY 1")
            self._id_spans[table] = {process: (first, last) for process, first, last in spans}
        sql = f"SELECT {columns} FROM {table} WHERE rowid BETWEEN ? AND ? AND process_id = ? ORDER BY rowid"
        return read_integers(self.database, sql, (*self._id_spans[table].get(process_id, (1, 0)), process_id))

    def _read_process(self, process_id: int) -> Process:
        calls, ops = self._read_calls(process_id), self._read_ops(process_id)
        strays = ops.id[(ops.api_id != UNKNOWN) & (find_rows(calls.id, ops.api_id) == NONE)]
        if len(strays):
            raise CheckFailed(
                f"op {strays[0]} names a call that its process does not have; convert the trace's input again"
            )
        good_calls, good_ops = usable(calls.begin, calls.end), usable(ops.begin, ops.end)
        return Process(
            process_id,
            select(calls, good_calls),
            select(ops, good_ops),
            unusable=int((~good_calls).sum() + (~good_ops).sum()),
        )

    def _read_calls(self, process_id: int) -> Calls:
        names = 'id, tid, begin_ns AS "begin", end_ns AS "end", name_id, stream, event, result'
        columns = self.read("api_call", names, process_id)
        name_ids, name_of_call = np.unique(columns["name_id"], return_inverse=True)
        texts = texts_by_id(self.database, name_ids.tolist())
        called = [texts.get(name_id, "") for name_id in name_ids.tolist()]

        def each_call(fact: Callable[[str], int], dtype: type) -> NDArray[Any]:
            return np.array(list(map(fact, called)), dtype)[name_of_call]

        role = each_call(lambda name: hip_function(name).role.value, np.int8)
        result = columns.pop("result")
        role[(result != 0) & (result != UNKNOWN)] = Role.OTHER.value
        is_async = each_call(lambda name: hip_function(name).is_async, np.bool_)
        is_hip = each_call(lambda name: name.startswith(("hip", "__hip")), np.bool_)
        return Calls(**columns, role=role, is_async=is_async, is_hip=is_hip)

    def _read_ops(self, process_id: int) -> Ops:
        names = f"""
            id, kind, begin_ns AS "begin", end_ns AS "end", name_id, gpu, queue, runtime_queue, stream,
            api_id, direction_id = {self._string_id("DtoD")} AS on_device,
            {self._string_id("pageable")} IN (src_type_id, dst_type_id) AS pageable"""
        columns = self.read("op", names, process_id)
        return Ops(**columns, skew=np.broadcast_to(np.int64(0), len(columns["id"])))

    @staticmethod
    def _string_id(word: str) -> str:
        return f"coalesce((SELECT id FROM string WHERE text = '{word}'), -1)"
