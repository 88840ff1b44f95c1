"""Reads the results.db that rocprof's converter wrote, from ROCm 3.5 to 6.2.

Its tables are the raw records with little changed, so they are spelt as those and read by the same scanner.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from rocprof_py.errors import InputError
from rocprof_py.model.batches import MarkerKind
from rocprof_py.model.columns import UNKNOWN, as_text, to_arrow
from rocprof_py.readers.rocprof.blocks import tidy
from rocprof_py.readers.rocprof.context import Context
from rocprof_py.readers.rocprof.dispatches import PROPERTIES, CounterValues, Dispatches, handle
from rocprof_py.readers.rocprof.scan import ABSENT, scan
from rocprof_py.readers.rocprof.survey import Form, Survey
from rocprof_py.readers.rocprof.text_files import Block
from rocprof_py.readers.source import Source

_BATCH_ROWS = 50_000
_SURVEYED_ROWS = 20
_TRACE_TABLES = ("HSA", "KFD", "HIP", "OPS", "COPY", "rocTX")
_KERNEL_TABLES = ("KERN", "A")
_INTERVAL = "BeginNs || ':' || EndNs || ' '"
_STREAM = re.compile(rb"\b(?:stream|hStream)\((\d+)\)")


def _unquoted(column: str) -> str:
    return (
        f"""CASE WHEN {column} LIKE '"%"' THEN substr({column}, 2, length({column}) - 2) ELSE {column} END"""
    )


class ResultsDatabase:
    def __init__(self, source: Source, connection: sqlite3.Connection) -> None:
        self._source, self._connection = source, connection
        connection.text_factory = bytes
        tables = {
            name.decode(errors="replace")
            for name in self._values("name FROM sqlite_master WHERE type = 'table'")
        }
        self._columns = {table: self._column_names(table) for table in tables}
        self._tables = [
            table for table in _TRACE_TABLES if {"BeginNs", "Index"} <= {*self._columns.get(table, ())}
        ]
        self._kernel_table = next(
            (t for t in _KERNEL_TABLES if "KernelName" in self._columns.get(t, ())), None
        )

    def survey(self) -> Survey | None:
        if not self._tables and not self._kernel_table:
            return None
        times = {
            time
            for table in self._tables
            for time in self._values(f"BeginNs FROM {table} LIMIT {_SURVEYED_ROWS}")
        }
        first = next(self.dispatches(_SURVEYED_ROWS), None)
        kinds = [*(self._tables if times else ()), *(["dispatches"] if first else ())]
        return Survey(self._source, Form.DATABASE, frozenset(kinds), frozenset(times), first)

    def blocks(self, context: Context) -> Iterator[Block]:
        default_stream = self._default_stream()
        for table in self._tables:
            if table == "rocTX":
                self._add_markers(context)
                continue
            for rows in self._batches(
                f"SELECT coalesce({self._record(table)}, 'incomplete row') FROM {table}"
            ):
                text = b"\n".join(record for (record,) in rows if record)
                if table == "HIP" and default_stream is not None:
                    text = text.replace(b"tream(%d)" % default_stream, b"tream(0)")
                block = scan(tidy(text))
                for records in (block.calls, block.ops, block.async_copies):
                    records["pid"][records["pid"] == 0] = ABSENT
                message = f"skipped rows of table {table} that are not whole records"
                context.sink.diagnostics.add(
                    "bad_record", "warning", message, count=len(block.skipped), source=self._source
                )
                yield Block(str(self._source), block, [])

    def dispatches(self, batch_rows: int = _BATCH_ROWS) -> Iterator[Dispatches]:
        if not self._kernel_table:
            return
        names = self._columns[self._kernel_table]
        for rows in self._batches(
            f"SELECT {_unquoted('KernelName')}, * FROM {self._kernel_table}", batch_rows
        ):
            kernel_names, *cells = zip(*rows, strict=True)
            columns, counters = {}, []
            for name, values in zip(names, cells, strict=True):
                if name in PROPERTIES:
                    columns[PROPERTIES[name]] = np.array([_integer(value) for value in values], np.int64)
                elif name not in ("KernelName", "DurationNs"):
                    counters += _counter(name, values)
            texts = [name if isinstance(name, bytes) else None for name in kernel_names]
            yield Dispatches(str(self._source), as_text(pa.array(texts, pa.binary())), columns, counters)

    def _record(self, table: str) -> str:
        """An expression that spells a row as a raw record."""
        pid, name = self._pid(table), _unquoted("Name")
        if table in ("HIP", "HSA", "KFD"):
            has_ids = table == "HIP" or not self._counts_copies()
            call_id = f" || ' :' || {self._id(table)}" if has_ids else ""
            call = f"{_INTERVAL} || {pid} || ':' || tid || ' ' || Name || args{call_id}"
            return f"CASE Name WHEN 'hsa_dispatch' THEN '' ELSE {call} END"
        if "dev-id" not in self._columns[table]:
            return f"""{_INTERVAL} || 'async-copy:' || "Index" || ':' || {pid}"""
        label = f"replace({name}, '<barrier packet>', 'Marker')"
        place = """"dev-id" || ':' || "queue-id" || ' '"""
        return f"{_INTERVAL} || {place} || {label} || ':' || {self._id('HIP')} || ':' || {pid}"

    def _pid(self, table: str) -> str:
        """Before ROCm 4.3 `pid` held a track number, and only ops kept the real one. 0 is unknown."""
        if "__section" in self._columns[table]:
            return "pid"
        keepers = [table for table in self._tables if "proc-id" in self._columns[table]]
        pids = {pid for table in keepers for pid in self._values(f'DISTINCT "proc-id" FROM {table}')}
        return str(max(0, _integer(pids.pop()))) if len(pids) == 1 else "0"

    def _id(self, table: str) -> str:
        """The oldest converters counted from 0."""
        counts_from_zero = table in self._tables and self._values(f'"Index" FROM {table} LIMIT 1') == [0]
        return '("Index" + 1)' if counts_from_zero else '"Index"'

    def _counts_copies(self) -> bool:
        """Whether an async copy is numbered by its place, from 0, and not by the id of its call."""
        is_async = "COPY" in self._tables and "dev-id" not in self._columns["COPY"]
        return is_async and self._values('min("Index") FROM COPY') == [0]

    def _default_stream(self) -> int | None:
        """The converter numbered handle 0 like any other. It is the one in use that was never created."""
        if "HIP" not in self._tables:
            return None
        created = self._stream_numbers("Name LIKE 'hip%StreamCreate%'")
        used = self._stream_numbers(
            "Name LIKE 'hip%Launch%' OR Name LIKE 'hip%Async' OR Name LIKE 'hip%WithStream'"
        )
        return min(used - created) if len(used - created) == 1 else None

    def _stream_numbers(self, condition: str) -> set[int]:
        batches = self._batches(
            f"SELECT CAST(args AS TEXT) FROM HIP WHERE args IS NOT NULL AND ({condition})"
        )
        return {int(number) for rows in batches for (text,) in rows for number in _STREAM.findall(text)}

    def _add_markers(self, context: Context) -> None:
        has_lanes = "__lane" in self._columns["rocTX"]
        name, is_start_stop = ("Name", "__lane = 0") if has_lanes else (_unquoted("Name"), "0")
        columns = f"CAST({name} AS TEXT), BeginNs, EndNs, {self._pid('rocTX')}, tid, {is_start_stop}"
        for rows in self._batches(f"SELECT {columns} FROM rocTX"):
            names, *cells = zip(*rows, strict=True)
            begin, end, pid, tid, crosses = (np.array([*map(_integer, values)], np.int64) for values in cells)
            ranges = np.where(crosses == 1, MarkerKind.START_STOP, MarkerKind.PUSH_POP)
            kinds = np.where(end == begin + 1, MarkerKind.MARK, ranges)
            context.sink.add_markers(
                {
                    "process_id": context.process_ids(np.where(pid == 0, ABSENT, pid)),
                    "tid": to_arrow(tid),
                    "begin_ns": to_arrow(begin),
                    "end_ns": to_arrow(np.where(kinds == MarkerKind.MARK, begin, end)),
                    "kind": kinds,
                    "name": pa.array(names, pa.binary()),
                }
            )

    def _column_names(self, table: str) -> list[str]:
        rows = self._connection.execute("SELECT name FROM pragma_table_info(?)", (table,))
        return [name.decode(errors="replace") for (name,) in rows]

    def _values(self, selection: str) -> list[Any]:
        return [value for (value,) in self._connection.execute(f"SELECT {selection}")]

    def _batches(self, query: str, batch_rows: int = _BATCH_ROWS) -> Iterator[list[Any]]:
        cursor = self._connection.execute(query)
        while rows := cursor.fetchmany(batch_rows):
            yield rows


@contextmanager
def open_database(source: Source) -> Iterator[ResultsDatabase]:
    with source.uncompressed() as path:
        try:
            with closing(
                sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)
            ) as connection:
                yield ResultsDatabase(source, connection)
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot read {source}: {error}; convert the run's raw files instead") from error


def survey(source: Source) -> Survey | None:
    # The statement that made a table is in the first page, or close to it.
    if not re.search(rb'CREATE TABLE (KERN|A|HIP|HSA|rocTX) \("', source.head):
        return None
    with open_database(source) as database:
        return database.survey()


def _integer(value: object) -> int:
    if isinstance(value, bytes):
        return handle(value.decode(errors="replace"))
    return value if isinstance(value, int) else UNKNOWN


def _counter(name: str, values: tuple[object, ...]) -> list[CounterValues]:
    """SQLite holds each value as an integer or a real, whichever is exact."""
    parts = []
    for kind, arrow_type in ((int, pa.int64()), (float, pa.float64())):
        rows = [row for row, value in enumerate(values) if isinstance(value, kind)]
        parts.append(
            CounterValues(name, np.array(rows, np.int64), pa.array([values[row] for row in rows], arrow_type))
        )
    return parts
