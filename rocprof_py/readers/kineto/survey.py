"""A first pass over a Kineto file, for what its events depend on but may precede.

The base time can come last, and a GPU event names neither its process nor the unit of its grid.
"""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rocprof_py.errors import InputError
from rocprof_py.model.columns import UNKNOWN, Integers, to_numpy
from rocprof_py.readers.jsonstream import CutJson, Field, JsonCursor, Kind, MalformedJson
from rocprof_py.readers.kineto.categories import Group, group_of
from rocprof_py.readers.kineto.document import Document
from rocprof_py.readers.launch_geometry import grid_is_in_work_items
from rocprof_py.readers.lookups import map_distinct, split_by
from rocprof_py.readers.source import Source

SCHEMA_VERSION = 1

# TraceLens fuses ranks into one file, and leaves each event its rank and its own pid.
OWNER_FIELDS = {"pid": Field("pid"), "fused_rank": Field("args.rank"), "fused_pid": Field("args.pid_raw")}
_FIELDS = {
    **OWNER_FIELDS,
    "category": Field("cat", Kind.TEXT),
    "name": Field("name", Kind.TEXT),
    "correlation_id": Field("args.correlation"),
}


def owners(events: pa.Table) -> tuple[pa.Array, pa.Array]:
    """Each event's rank, if the file is fused, and pid."""
    rank = pc.if_else(events["fused_pid"].is_valid(), events["fused_rank"], None)
    return rank, pc.coalesce(events["fused_pid"], events["pid"])


class Survey:
    def __init__(self, source: Source) -> None:
        self._calls_of: Counter[tuple[int | None, int | None]] = Counter()
        # For each launch: twice its correlation id, plus one if its grid is in work-items.
        launches = [np.empty(0, np.int64)]
        with source.open_text() as stream, suppress(CutJson, MalformedJson):
            document = Document(JsonCursor(stream, str(source)))
            for events in document.events(_FIELDS):
                for group, part in split_by(events, events["category"], group_of):
                    if group in (Group.CALL, Group.HOST_OP, Group.ANNOTATION):
                        self._count_owners(part, weight=int(group is Group.CALL))
                    if group is Group.CALL:
                        launches.append(_launch_keys(part))
        self.outline = document.outline
        self._launches: Integers = np.concatenate(launches)
        self._launches.sort()
        if (version := integer_in(self.outline, "schemaVersion") or 0) > SCHEMA_VERSION:
            raise InputError(
                f"{source} has Kineto schema version {version}, newer than the {SCHEMA_VERSION} that this "
                "rocprof-py reads; upgrade rocprof-py"
            )

    def host_pid(self, rank: int | None) -> int | None:
        """The process that GPU work belongs to: the one that makes the most calls."""
        return next((pid for (of_rank, pid), _ in self._calls_of.most_common() if of_rank == rank), None)

    def grids_are_in_work_items(self, correlation_ids: pa.Array) -> pa.Array:
        """NULL for a kernel whose launch is not in the file."""
        ids = to_numpy(correlation_ids, null=-1)
        if not len(self._launches):
            return pa.nulls(len(ids), pa.bool_())
        found = self._launches[np.minimum(self._launches.searchsorted(2 * ids), len(self._launches) - 1)]
        return pa.array(found % 2 == 1, mask=found // 2 != ids)

    def _count_owners(self, events: pa.Table, weight: int) -> None:
        rank, pid = owners(events)
        counts = pa.table({"rank": rank, "pid": pid}).group_by(["rank", "pid"], use_threads=False)
        for row in counts.aggregate([([], "count_all")]).to_pylist():
            self._calls_of[row["rank"], row["pid"]] += weight * row["count_all"]


def integer_in(values: Any, key: str) -> int | None:
    """A member of what should be a JSON object, if it is an integer that the store can hold."""
    value = values.get(key) if isinstance(values, dict) else None
    return value if isinstance(value, int) and abs(value) < 2**63 else None


def _launch_keys(calls: pa.Table) -> Integers:
    def unit(name: str | None) -> int | None:
        return int(grid_is_in_work_items(name)) if "Launch" in (name or "") else None

    units, ids = to_numpy(map_distinct(calls["name"], unit)), to_numpy(calls["correlation_id"])
    known = (units != UNKNOWN) & (ids != UNKNOWN)
    keys: Integers = 2 * ids[known] + units[known]
    return keys
