"""Which GPU each call works on, for calls that name only the default stream or the current device."""

import re

import numpy as np

from rocprof_py.base.arrays import NONE, first_known, rows_by_value, take
from rocprof_py.base.columns import UNKNOWN, Integers, Mask
from rocprof_py.model.hip_functions import Role
from rocprof_py.schedule.host import Host
from rocprof_py.schedule.records import OpColumns
from rocprof_py.store.database import Database

_DEVICE_ARGUMENT = re.compile(r"deviceId\W+(\d{1,9})\b")


class Devices:
    def __init__(self, database: Database, host: Host, ops: OpColumns, call_of_op: Integers) -> None:
        """`gpus` are those of the process. `of_call` is each call's, and a guess unless `is_sure`."""
        self.gpus: list[int] = np.unique(ops.gpu[ops.gpu != UNKNOWN]).tolist() or [UNKNOWN]
        self.of_call: Integers = np.broadcast_to(np.int64(self.gpus[0]), len(host))
        self.is_sure: Mask = np.broadcast_to(len(self.gpus) == 1, len(host))
        if len(self.gpus) == 1:
            return
        launched_on = np.full(len(host), UNKNOWN)
        linked = call_of_op != NONE
        launched_on[call_of_op[linked]] = ops.gpu[linked]
        selected = _selected_gpus(_selected_devices(database, host), launched_on)
        last_used = take(launched_on, host.threads.previous(among=launched_on != UNKNOWN), self.gpus[0])
        self.of_call, self.is_sure = first_known(selected, last_used), selected != UNKNOWN


def _selected_devices(database: Database, host: Host) -> Integers:
    """The argument of the last hipSetDevice before each call. A thread starts on device 0."""
    selects = host.has_role(Role.SET_DEVICE)
    argument = np.full(len(host), UNKNOWN)
    if not selects.any():
        return argument
    rows, ids = np.flatnonzero(selects), host.calls.id[selects]
    sql = "SELECT args FROM json_each(?) JOIN api ON api.id = value ORDER BY key"
    texts = database.table(sql, (str(ids.tolist()),))["args"].combine_chunks().dictionary_encode("encode")
    matches = [_DEVICE_ARGUMENT.search(text or "") for text in texts.dictionary.to_pylist()]
    devices = np.array([int(match[1]) if match else UNKNOWN for match in matches])
    argument[rows] = devices[np.array(texts.indices.to_pylist())]
    return take(argument, host.threads.previous(among=selects), 0)


def _selected_gpus(devices: Integers, launched_on: Integers) -> Integers:
    """HIP numbers only the visible devices, so the work launched under a number shows which GPU it is."""
    gpus = np.full(len(devices), UNKNOWN)
    for device, rows in rows_by_value(devices):
        seen = launched_on[rows]
        candidates, counts = np.unique(seen[seen != UNKNOWN], return_counts=True)
        if device != UNKNOWN and len(candidates):
            gpus[rows] = candidates[counts.argmax()]
    return gpus
