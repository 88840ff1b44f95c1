"""What the calls and the ops of an rpd file share: its strings, its processes and its dialect."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from rocprof_py.model.sink import Sink
from rocprof_py.readers.foreign_database import ForeignDatabase, table_names
from rocprof_py.readers.lookups import map_distinct, map_to_text

# Each traced process numbers its rows from its own multiple of 2**32.
_SESSION_SHIFT = 32
_NO_STRIDE = 1 << 62


class RpdFile:
    def __init__(self, database: ForeignDatabase, sink: Sink, rank: int | None) -> None:
        self.database = database
        self.tables = set(table_names(database))
        has_metadata = "rocpd_metadata" in self.tables
        self.metadata = dict(database.rows("SELECT tag, value FROM rocpd_metadata")) if has_metadata else {}
        self.text: Callable[[int | None], str | None] = lru_cache(1 << 16)(self._look_up)
        self._sink = sink
        self._rank = rank
        self._pid_of_session: dict[int, int] = {}

    def count(self, table: str) -> int:
        exists = f"rocpd_{table}" in self.tables
        return int(self.database.scalar(f"SELECT count(*) FROM rocpd_{table}")) if exists else 0

    def texts(self, string_ids: pa.Array) -> pa.Array:
        return map_to_text(string_ids, self.text)

    @cached_property
    def is_from_sdk(self) -> bool:
        """Whether rocprofiler-sdk fed the tracer. Grids are then in work-items, and queues are the GPU's."""
        own_work = "SELECT 1 FROM rocpd_string WHERE string = 'RocprofDataSource::buffer_callback'"
        return bool(self.database.scalar(own_work))

    def process_ids(self, pids: pa.Array, row_ids: pa.Array) -> pa.Array:
        """A row with no pid belongs to the process that wrote the rows numbered like it."""
        sessions = pc.shift_right(row_ids, _SESSION_SHIFT)
        if pids.null_count:
            pids = pc.coalesce(pids, map_distinct(sessions, self._pid_of))
        else:
            pairs = pa.table({"session": sessions, "pid": pids}).group_by("session", use_threads=False)
            for pair in pairs.aggregate([("pid", "first")]).to_pylist():
                self._pid_of_session.setdefault(pair["session"], pair["pid_first"])
        return map_distinct(pids, self._process_id)

    def within_node(self, numbers: pa.Array, stride: str) -> pa.Array:
        """A file of several nodes adds the node, times a stride, to pids, tids, GPUs and queues."""
        if not self._has_nodes:
            return numbers
        return map_distinct(numbers, lambda number: number and number % self._stride(stride))

    def _pid_of(self, session: int) -> int | None:
        return self._pid_of_session.get(session, next(iter(self._pid_of_session.values()), None))

    def _process_id(self, pid: int | None) -> int:
        if pid is None:
            return self._sink.process(None, rank=self._rank)
        node, pid = divmod(pid, self._stride("pid_stride"))
        return self._sink.process(pid, host=f"node {node}" if self._has_nodes else None, rank=self._rank)

    @cached_property
    def _has_nodes(self) -> bool:
        stride = self._stride("pid_stride")
        any_beyond = "SELECT 1 FROM rocpd_api WHERE pid >= ? LIMIT 1"
        return stride != _NO_STRIDE and bool(self.database.scalar(any_beyond, (stride,)))

    def _stride(self, tag: str) -> int:
        value = str(self.metadata.get(tag))
        return int(value) if re.fullmatch(r"[1-9][0-9]{0,17}", value) else _NO_STRIDE

    def _look_up(self, string_id: int | None) -> str | None:
        text = self.database.scalar("SELECT string FROM rocpd_string WHERE id = ?", (string_id,))
        return None if text is None else str(text)
