"""Reads the public views as Arrow tables."""

from collections.abc import Sequence
from difflib import get_close_matches

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from rocprof_py.base.errors import UsageError
from rocprof_py.store.database import Database, quoted
from rocprof_py.store.definitions import own_columns
from rocprof_py.store.filters import Filter

# Views with one row for each row of a table. They are the largest, and their joins take half of the time.
_TABLES = {"api": "api_call", "host_ops": "host_op"}
_KEYED = (
    *_TABLES,
    "kernels",
    "memcopies",
    "memsets",
    "barriers",
    "allocations",
    "markers",
    "processes",
    "agents",
)
_OF_PROCESS = ("rank", "pid")


def view_names(database: Database) -> list[str]:
    return [name for (name,) in database.rows("SELECT name FROM sqlite_master WHERE type = 'view'")]


def require_known(what: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            nearest = ", ".join(get_close_matches(str(name), known, 3, cutoff=0))
            raise UsageError(f"there is no {what} {name!r}" + (f"; the nearest: {nearest}" if known else ""))


def read_view(database: Database, view: str, columns: Sequence[str], filters: Sequence[Filter]) -> pa.Table:
    if view in _TABLES and not filters:
        return _read_without_joins(database, _TABLES[view], columns)
    conditions = [each.sql(database, view) for each in filters]
    where = " AND ".join(["1", *(test for test, _ in conditions)])
    # An index that the user has added would otherwise decide the order.
    order = " ORDER BY id" if view in _KEYED else ""
    sql = f"SELECT {', '.join(map(quoted, columns))} FROM {quoted(view)} WHERE {where}{order}"
    return database.table(sql, [parameter for _, parameters in conditions for parameter in parameters])


def _read_without_joins(database: Database, table: str, columns: Sequence[str]) -> pa.Table:
    stored = own_columns(table)

    def sources(column: str) -> list[str]:
        if (table, column) == ("api_call", "args"):
            return ["args", "common_args_id"]
        if column in stored:
            return [column]
        if column == "duration_ns":
            return ["end_ns", "begin_ns"]
        return ["process_id" if column in _OF_PROCESS else f"{column}_id"]

    wanted = dict.fromkeys(source for column in columns for source in sources(column))
    rows = database.table(f"SELECT {', '.join(wanted)} FROM {table} ORDER BY id")

    def derived(column: str) -> pa.Array:
        values = [rows[source] for source in sources(column)]
        if column == "args" and values[-1].null_count < len(rows) and len(values) > 1:
            return pc.coalesce(values[0], _texts(database, values[1]).cast(pa.large_string()))
        if column in stored:
            return values[0]
        if column == "duration_ns":
            return pc.subtract(*values)
        if column in _OF_PROCESS:
            processes = database.table(f"SELECT id, {column} FROM process")
            return processes[column].take(pc.index_in(values[0], processes["id"]))
        return _texts(database, values[0])

    return pa.Table.from_arrays(list(map(derived, columns)), list(columns))


def _texts(database: Database, string_ids: pa.ChunkedArray) -> pa.Array:
    used = orjson.dumps(string_ids.unique().to_pylist())
    sql = "SELECT id, text FROM string WHERE id IN (SELECT value FROM json_each(?))"
    strings = database.table(sql, [used.decode()])
    # A merged database may hold a text under several ids.
    texts = strings["text"].combine_chunks().dictionary_encode()
    return texts.take(pc.index_in(string_ids, strings["id"]).combine_chunks())
