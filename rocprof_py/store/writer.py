"""Writes what readers deliver to a new database."""

import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from rocprof_py.base.arrays import rows_by_value
from rocprof_py.base.columns import UNKNOWN, text_column, to_arrow
from rocprof_py.base.version import VERSION
from rocprof_py.model import batches
from rocprof_py.model.arguments import Arguments
from rocprof_py.model.batches import Batch
from rocprof_py.model.call_queue import CallQueue
from rocprof_py.model.diagnostics import Diagnostics
from rocprof_py.model.hip_functions import hip_function
from rocprof_py.model.in_flight import InFlight
from rocprof_py.model.linking import Linker
from rocprof_py.model.rows import Rows, to_rows
from rocprof_py.model.stacks import Stacks
from rocprof_py.model.strings import Strings
from rocprof_py.store.common_arguments import CommonArguments
from rocprof_py.store.database import BATCH_ROWS, Database
from rocprof_py.store.definitions import own_columns
from rocprof_py.store.meta import add_diagnostics, write_meta
from rocprof_py.store.parents import IntervalTable, set_parents
from rocprof_py.store.python_stacks import add_python_stacks
from rocprof_py.store.schema import create_database

# Calls and ops come in turn, and differ in what they cost each of the two threads.
_MOST_WAITING_BYTES = 48 << 20
# Work that an HSA call issued on behalf of a HIP call is on that call's stream.
_STREAM_FROM_OUTER_CALL = """
    UPDATE op SET stream = (
        SELECT hip.stream FROM api_call AS hsa JOIN api_call AS hip ON hip.id = hsa.parent_id
        WHERE hsa.id = op.api_id
    ) WHERE stream IS NULL AND api_id NOT NULL
"""
_DOMAINS_ABOVE_HIP = ("rccl", "hiprtc")


def _of_domains(domains: set[int]) -> str:
    return f"domain_id IN ({', '.join(map(str, domains))})"


class TraceWriter(AbstractContextManager["TraceWriter"]):
    """The Sink that makes a database. As a context manager it links and finishes the file on success."""

    def __init__(
        self,
        path: Path,
        on_advance: Callable[[int], None] = lambda input_bytes: None,
        on_stored: Callable[[str, Rows], None] = lambda table, rows: None,
    ) -> None:
        self.diagnostics = Diagnostics()
        self._on_advance, self._on_stored = on_advance, on_stored
        self._connection = create_database(Path(path))
        # SQLite takes in one batch while the next is being read and linked.
        self._inserter = ThreadPoolExecutor(1)
        self._insertions: deque[tuple[Future[None], int]] = deque()  # each with its bytes
        self._database.execute("BEGIN")
        self._strings = Strings()
        self._stacks = Stacks()
        self._common_arguments = CommonArguments(self._strings)
        self._linker = Linker(Path(path).parent, self._strings, self.diagnostics)
        self._processes: dict[tuple[object, ...], int] = {}
        self._last_id: Counter[str] = Counter()
        self._last_stored: Counter[str] = Counter()
        self._calls = CallQueue(self._strings, self._link_calls)
        self._columns_given: set[tuple[str, str]] = set()
        # Stored at the end, since a statement for each would have to wait for the batch being inserted.
        self._descriptions: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._meta: dict[str, str] = {}
        self._domains: set[int] = set()
        self.set_meta("trace_id", uuid.uuid4().hex)
        self.set_meta("written_by", f"rocprof-py {VERSION}")

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        try:
            if error_type is None:
                self._finish()
        finally:
            self._calls.end_thread()
            self._inserter.shutdown(cancel_futures=True)
            self._connection.close()
            self._linker.close()

    def renew_threads(self) -> None:
        """For a thread that takes over from one of low priority, which the helpers have inherited."""
        self._calls.end_thread()
        self._inserter.shutdown()
        self._inserter = ThreadPoolExecutor(1)

    @property
    def _database(self) -> Database:
        """The connection, once the batches being inserted are in."""
        self._await_insertions(-1)
        return self._connection

    def _await_insertions(self, most_bytes_left: int) -> None:
        waiting = self._insertions
        while waiting and (waiting[0][0].done() or sum(size for _, size in waiting) > most_bytes_left):
            waiting.popleft()[0].result()

    def process(
        self, pid: int | None, *, host: str | None = None, rank: int | None = None, **facts: Any
    ) -> int:
        key = (host, rank, pid, facts.pop("instance", None))
        process_id = self._processes.setdefault(key, len(self._processes) + 1)
        if process_id > len(rows := self._descriptions["process"]):
            rows.append({"id": process_id, "host": host, "rank": rank, "pid": pid})
        rows[process_id - 1] |= {name: value for name, value in facts.items() if value is not None}
        return process_id

    def add_agent(
        self, *, kind: str = "gpu", properties: Mapping[str, Any] | None = None, **columns: Any
    ) -> None:
        text = orjson.dumps(dict(properties), default=str).decode() if properties else None
        self._descriptions["agent"].append({"kind": kind, "properties": text, **columns})

    def number_gpus(self, gpu_of_device: Mapping[int, int]) -> None:
        self._linker.gpu_of_device.update(gpu_of_device)

    def name_thread(self, process_id: int, tid: int, name: str) -> None:
        self._descriptions["thread"].append({"process_id": process_id, "tid": tid, "name": name})

    def add_clock_pair(
        self, process_id: int, trace_ns: int, wall_ns: int, error_ns: int | None = None
    ) -> None:
        pair = {"trace_ns": trace_ns, "wall_ns": wall_ns, "error_ns": error_ns}
        self._descriptions["clock_pair"].append({"process_id": process_id, **pair})

    def define_counter(self, name: str, **columns: str | None) -> None:
        self._database.insert_row("counter_definition", name=name, **columns)

    def confirm_graph_work(self, process_id: int) -> None:
        self._linker.with_all_graph_work.add(process_id)

    def confirm_window(self, process_id: int) -> None:
        self._linker.windowed.add(process_id)

    def settle(self) -> None:
        self._calls.flush()
        for markers in self._linker.markers.settle():
            self._insert("marker", markers)
        for ops in self._linker.settled_ops():
            self._insert("op", ops)

    def set_meta(self, key: str, value: str) -> None:
        self._meta[key] = value

    def add_calls(self, batch: Batch) -> int:
        calls, first_id = self._numbered("api_call", to_rows(batch, batches.CALLS, self._strings))
        self._calls.add(self._stacks.number(calls))
        return first_id

    def add_untraced_calls(self, batch: Batch) -> None:
        self._calls.flush()
        self._linker.add_untraced_calls(self._stacks.number(to_rows(batch, batches.CALLS, self._strings)))

    def add_ops(self, batch: Batch) -> int:
        ops, first_id = self._numbered("op", to_rows(batch, batches.OPS, self._strings))
        self._linker.add_ops(self._stacks.number(ops))
        return first_id

    def add_host_ops(self, batch: Batch) -> int:
        host_ops, first_id = self._numbered("host_op", to_rows(batch, batches.HOST_OPS, self._strings))
        self._insert("host_op", host_ops)
        return first_id

    def add_frames(self, batch: Batch) -> None:
        self._insert("frame", self._stacks.number(to_rows(batch, batches.FRAMES, self._strings)))

    def add_markers(self, batch: Batch) -> None:
        self._linker.markers.add(to_rows(batch, batches.MARKERS, self._strings))

    def add_marker_events(self, batch: Batch) -> None:
        self._linker.markers.add_events(to_rows(batch, batches.MARKER_EVENTS, self._strings))

    def add_capture_ranges(self, batch: Batch) -> None:
        self._linker.capture_ranges.add(to_rows(batch, batches.CAPTURE_RANGES, self._strings))

    def add_memory_events(self, batch: Batch) -> None:
        events = to_rows(batch, batches.MEMORY_EVENTS, self._strings)
        self._linker.memory.add_events(self._stacks.number(events))

    def add_counters(self, batch: Batch) -> None:
        self._insert("counter_value", to_rows(batch, batches.COUNTERS, self._strings))

    def add_counter_groups(self, batch: Batch) -> None:
        self._insert("counter_group", to_rows(batch, batches.COUNTER_GROUPS, self._strings))

    def add_in_flight(self, process_id: int, rows: Iterable[InFlight]) -> None:
        for row in rows:
            self._database.insert_row("in_flight_item", process_id=process_id, **row._asdict())

    def advance(self, input_bytes: int) -> None:
        self._on_advance(input_bytes)

    def _link_calls(self, calls: Rows, arguments: list[Arguments]) -> None:
        self._domains.update(domain for domain, _ in rows_by_value(calls["domain"]))
        self._linker.add_calls(calls, arguments)
        self._common_arguments.move_out(calls)
        self._insert("api_call", calls)

    def _numbered(self, table: str, rows: Rows) -> tuple[Rows, int]:
        self._columns_given.update((table, name) for name in rows.columns)
        first_id = self._last_id[table] + 1
        self._last_id[table] += rows.count
        rows["id"] = np.arange(first_id, first_id + rows.count)
        return rows, first_id

    def _insert(self, table: str, rows: Rows) -> None:
        """Store those of the columns that the table has. A text X goes to X_id."""
        stored = own_columns(table)
        targets = {name: name if name in stored else f"{name}_id" for name in rows.columns}
        if table in self._last_id and rows.count:
            first_id, last_id = int(rows["id"].min()), int(rows["id"].max())
            if first_id == self._last_stored[table] + 1 and (np.diff(rows["id"]) == 1).all():
                # SQLite gives the next ids by itself, without looking whether they are taken.
                del targets["id"]
            self._last_stored[table] = max(self._last_stored[table], last_id)
        columns = {target: to_arrow(rows[name]) for name, target in targets.items() if target in stored}
        if rows.count:
            # SQLite is quickest with all columns, in their order.
            batch = pa.table(dict.fromkeys(stored, pa.nulls(rows.count)) | columns | rows.verbatim)
            self._await_insertions(_MOST_WAITING_BYTES)
            self._insertions.append(
                (self._inserter.submit(self._connection.insert, table, batch), batch.get_total_buffer_size())
            )
            self._on_stored(table, rows)

    def _finish(self) -> None:
        write_meta(self._database, self._meta)
        for table, rows in self._descriptions.items():
            self._database.insert_rows(table, rows)
        self._calls.flush()
        self._insert("stream", self._linker.streams.finish())
        self._insert("stack", self._stacks.finish())
        self._renumber_streams_of_calls()
        for markers in self._linker.markers.finish(self._linker.windowed):
            self._insert("marker", markers)
        allocations = self._linker.memory.finish()
        self._insert("allocation", allocations)
        for ops in self._linker.linked_ops():
            self._insert("op", ops)
        self._insert("marker", self._linker.capture_ranges.unrecorded())
        self._nest_calls()
        ids = to_arrow(np.arange(1, len(self._strings.texts) + 1))
        self._database.insert("string", pa.table({"id": ids, "text": text_column(self._strings.texts)}))
        if self._last_id["host_op"]:
            add_python_stacks(self._database, allocations)
        add_diagnostics(self._database, self.diagnostics)
        self._database.execute("COMMIT")

    def _renumber_streams_of_calls(self) -> None:
        if self._linker.streams.provisional_numbers_hold:
            return
        columns = "id, process_id, begin_ns, end_ns, name_id, stream"
        select = f"SELECT {columns} FROM api_call WHERE stream > 0 AND id > ? LIMIT {BATCH_ROWS}"
        last_id = 0
        # Read to the end of each batch before writing, since the update changes what is being selected.
        while (calls := Rows.of_integers(self._database.table(select, (last_id,)))).count:
            calls["role"] = self._strings.map(calls["name_id"], lambda name: hip_function(name).role.value)
            final = self._linker.streams.renumber(calls)
            changed = final != calls["stream"]
            sql = "UPDATE api_call SET stream = ? WHERE id = ?"
            self._database.execute_many(sql, final[changed], calls["id"][changed])
            last_id = int(calls["id"][-1])

    def _nest_calls(self) -> None:
        """Find the parents that no reader gave."""

        def unless_given(table: str, column: str) -> str | None:
            return None if (table, column) in self._columns_given else column

        hip = self._strings.id_of("hip")
        if hip in self._domains and len(self._domains) > 1 and unless_given("api_call", "parent_id"):
            known = self._domains - {hip, UNKNOWN}
            libraries = {domain for domain in known if self._strings.text_of(domain) in _DOMAINS_ABOVE_HIP}
            for outer, inner in ({hip}, known - libraries), (libraries, {hip}):
                if outer and inner:
                    calls = IntervalTable("api_call", _of_domains(inner), "parent_id")
                    set_parents(self._database, IntervalTable("api_call", _of_domains(outer)), [calls])
            if known - libraries:
                self._database.execute(_STREAM_FROM_OUTER_CALL)
        host_ops = IntervalTable("host_op", parent_column=unless_given("host_op", "parent_id"))
        calls = IntervalTable("api_call", parent_column=unless_given("api_call", "host_op_id"))
        if self._last_id["host_op"] and (host_ops.parent_column or calls.parent_column):
            set_parents(self._database, host_ops, [calls] if calls.parent_column else [])
