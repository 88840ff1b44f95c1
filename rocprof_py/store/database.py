"""A SQLite connection whose rows move as Arrow columns."""

import ctypes
import errno
import operator
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from rocprof_py.base.columns import FOREVER, Integers, to_arrow, to_numpy
from rocprof_py.base.errors import InputError
from rocprof_py.base.files import PathName
from rocprof_py.base.text import valid_text
from rocprof_py.native import loops, sqlite
from rocprof_py.native.columns import native_columns, size
from rocprof_py.native.fetching import fetched

Parameters: TypeAlias = Sequence[Any] | Mapping[str, Any]

_ROWS_PER_STATEMENT = 50  # old versions of SQLite take 999 parameters
BATCH_ROWS = 1 << 16
_COPY_TEXT = ctypes.c_void_p(-1)
_BUSY_TIMEOUT_MS = 5000
_NOT_THE_FILES_FAULT = (errno.EMFILE, errno.ENFILE, errno.EFBIG, errno.EDQUOT)
_DECLARED_TYPES = {b"TEXT": pa.large_string(), b"REAL": pa.float64()}


class SqlError(InputError):
    """SQLite refused a statement, or the file is damaged."""


def quoted(name: str) -> str:
    """A table or column name as SQL."""
    return '"' + name.replace('"', '""') + '"'


class Database(AbstractContextManager["Database"]):
    """Read-only unless `writable`, which also creates the file. For one thread at a time.

    Results have int64, float64 and large_string columns. A column that is all NULL has its declared type, or
    else int64. A full disk raises OSError.
    """

    def __init__(self, path: PathName, *, writable: bool = False) -> None:
        self.path = Path(path).absolute()  # Other connections open it again, perhaps from another folder.
        self.origin = Path(
            path
        )  # what messages name: the user's file, of which `path` may be a migrated copy
        self._writable = writable
        self._sqlite = sqlite.library()
        self._handle = ctypes.c_void_p()
        access = sqlite.OPEN_READ_WRITE | sqlite.OPEN_CREATE if writable else sqlite.OPEN_READ_ONLY
        flags = access | sqlite.OPEN_URI | sqlite.OPEN_NO_MUTEX
        status = self._sqlite.sqlite3_open_v2(self._uri().encode(), ctypes.byref(self._handle), flags, None)
        self._close = weakref.finalize(self, self._sqlite.sqlite3_close_v2, self._handle.value)
        self._check(status)
        self._sqlite.sqlite3_busy_timeout(self._handle, _BUSY_TIMEOUT_MS)
        connection = sqlite.loop_functions(), self._handle
        self._check(loops().define_batch_table(*connection, sqlite.BATCH_TABLE.encode()))
        self._check(loops().define_gather(*connection, sqlite.GATHER.encode()))

    def close(self) -> None:
        self._close()

    def __exit__(self, *exception: object) -> None:
        self.close()

    def twin(self) -> "Database":
        """Another connection that reads the same rows, for another thread."""
        other = Database(self.path)
        other.origin = self.origin
        return other

    def attach(self, path: Path, name: str) -> None:
        """Make another database readable as `name`."""
        self.execute(f"ATTACH ? AS {name}", (f"{path.absolute().as_uri()}?mode=ro",))

    def execute(self, sql: str, parameters: Parameters = ()) -> None:
        self.table(sql, parameters)

    def execute_script(self, sql: str) -> None:
        self._check(self._sqlite.sqlite3_exec(self._connection(), sql.encode(), None, None, None))

    def execute_many(self, sql: str, *columns: Integers) -> None:
        """Run a statement once per row, with the columns as its parameters."""
        self._execute_with(loops().execute_rows, sql, [*map(to_arrow, columns)], len(columns[0]))

    def insert(self, table: str, rows: pa.Table) -> None:
        """Insert by column name."""
        values, varying = [], []
        for column in rows.columns:
            if (literal := _literal(column)) is None:
                varying.append(column)
            values.append(literal or f"c{len(varying) - 1}")
        head = f"INSERT INTO {table} ({', '.join(map(quoted, rows.column_names))})"
        sql = f"{head} SELECT {', '.join(values)} FROM {sqlite.BATCH_TABLE}"
        self._execute_with(loops().execute_with_batch, sql, varying, rows.num_rows)

    def insert_row(self, table: str, /, **values: object) -> None:
        self.insert_rows(table, [values])

    def insert_rows(self, table: str, rows: Sequence[Mapping[str, object]]) -> None:
        """For the few rows that do not come in columns. What one of them leaves out is NULL."""
        names = [*dict.fromkeys(name for row in rows for name in row)]
        head, marks = (
            f"INSERT INTO {table} ({', '.join(map(quoted, names))})",
            f"({', '.join('?' * len(names))})",
        )
        for first in range(0, len(rows), _ROWS_PER_STATEMENT):
            some = rows[first : first + _ROWS_PER_STATEMENT]
            self.execute(
                f"{head} VALUES {', '.join([marks] * len(some))}",
                [row.get(name) for row in some for name in names],
            )

    def batches(self, sql: str, parameters: Parameters = (), rows: int = BATCH_ROWS) -> Iterator[pa.Table]:
        """The result in tables of at most `rows` rows, none of them empty."""
        for batch, declared in self._fetch(sql, parameters, rows):
            if batch.num_rows:
                yield one_table([batch], declared)

    def table(self, sql: str, parameters: Parameters = ()) -> pa.Table:
        """The whole result."""
        batches, declared = zip(*self._fetch(sql, parameters, BATCH_ROWS), strict=True)
        return one_table(batches, declared[0])

    def gather(self, sql: str, parameters: Parameters = ()) -> pa.Table:
        """Like `table` and a third faster, for a SELECT of about a batch of rows, in no promised order.

        It may have 100 columns.
        """
        with self._prepared(sql) as statement:
            names, declared = self._columns(statement)
        cells = ", ".join(f"c{index}" for index in range(len(names)))
        query = f"WITH gathered ({cells}) AS ({sql}) SELECT {sqlite.GATHER}({cells}) FROM gathered"
        with self._prepared(query) as statement:
            self._bind(statement, parameters)
            ((status, columns),) = fetched(statement, len(names), None)
            self._check(status)
        return one_table([pa.Table.from_arrays(columns, names)], declared)

    def scan(self, table: str, columns: Sequence[str], condition: str = "1") -> Iterator[pa.Table]:
        """The quickest way through the rows of a table that has ids: in batches, in order of id."""
        select = f"SELECT {', '.join(columns)} FROM {table} NOT INDEXED WHERE ({condition})"
        first = self.scalar(f"SELECT min(id) FROM {table}")
        while first is not None:
            last = min(first + BATCH_ROWS - 1, FOREVER)
            if len(batch := self.gather(f"{select} AND id BETWEEN {first} AND {last} ORDER BY id")):
                yield batch
            first = self.scalar(f"SELECT min(id) FROM {table} WHERE id > {last}")

    def rows(self, sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
        """A small result, as Python values."""
        return list(zip(*(column.to_pylist() for column in self.table(sql, parameters).columns), strict=True))

    def records(self, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
        """A small result, as one dictionary a row."""
        return list(self.table(sql, parameters).to_pylist())

    def scalar(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first value of the first row, or None."""
        found = self.rows(sql, parameters)
        return found[0][0] if found else None

    def columns_of(self, table: str) -> list[str]:
        """The columns of a table or view; none if there is no such thing."""
        return [name for (name,) in self.rows("SELECT name FROM pragma_table_info(?, 'main')", (table,))]

    def _uri(self) -> str:
        uri = self.path.as_uri()
        if self._writable or not self.path.is_file() or Path(f"{self.path}-wal").exists():
            return uri
        with self.path.open("rb") as file:
            in_wal_mode = file.read(19)[18:] == b"\2"
        # Even to read such a file, SQLite would make two more beside it.
        return f"{uri}?immutable=1" if in_wal_mode else uri

    def _connection(self) -> ctypes.c_void_p:
        if not self._close.alive:
            raise SqlError(f"{self.origin} is closed; open it again")
        return self._handle

    def _check(self, status: int) -> None:
        if status in (sqlite.OK, sqlite.ROW, sqlite.DONE):
            return
        message = self._sqlite.sqlite3_errmsg(self._handle).decode(errors="replace")
        cause = self._sqlite.sqlite3_system_errno(self._handle)
        if status in (sqlite.IO_ERROR, sqlite.CANNOT_OPEN) and cause in _NOT_THE_FILES_FAULT:
            raise OSError(cause, os.strerror(cause))
        if status == sqlite.FULL or (self._writable and status in (sqlite.IO_ERROR, sqlite.CANNOT_OPEN)):
            raise OSError(errno.ENOSPC if status == sqlite.FULL else errno.EIO, message)
        if status == sqlite.CORRUPT:
            message += "; the file is damaged, so copy or make it again"
        raise SqlError(f"{self.origin}: {message}")

    @contextmanager
    def _prepared(self, sql: str) -> Iterator[ctypes.c_void_p]:
        text, statement, rest = valid_text(sql).encode(), ctypes.c_void_p(), ctypes.c_char_p()
        self._check(self._sqlite.sqlite3_prepare_v2(self._connection(), text, -1, statement, rest))
        try:
            if not statement or self._holds_statement(rest.value or b""):
                raise SqlError("give exactly one SQL statement")
            yield statement
        finally:
            self._sqlite.sqlite3_finalize(statement)

    def _holds_statement(self, text: bytes) -> bool:
        statement = ctypes.c_void_p()
        status = self._sqlite.sqlite3_prepare_v2(self._handle, text, -1, statement, None)
        self._sqlite.sqlite3_finalize(statement)
        return bool(status or statement)

    def _bind(self, statement: ctypes.c_void_p, parameters: Parameters) -> None:
        count = self._sqlite.sqlite3_bind_parameter_count(statement)
        if isinstance(parameters, Mapping):
            names = [self._sqlite.sqlite3_bind_parameter_name(statement, i + 1) or b"?" for i in range(count)]
            parameters = [parameters[key] for name in names if (key := name[1:].decode()) in parameters]
        if len(parameters) != count:
            raise SqlError(f"the statement takes {count} parameters and got {len(parameters)}")
        for index, value in enumerate(parameters, 1):
            if value is None:
                status = self._sqlite.sqlite3_bind_null(statement, index)
            elif isinstance(value, Integral):
                status = self._sqlite.sqlite3_bind_int64(statement, index, operator.index(value))
            elif isinstance(value, float):
                status = self._sqlite.sqlite3_bind_double(statement, index, value)
            else:
                text = valid_text(str(value)).encode()
                status = self._sqlite.sqlite3_bind_text(statement, index, text, len(text), _COPY_TEXT)
            self._check(status)

    def _execute_with(self, loop: Callable[..., int], sql: str, columns: list[pa.Array], rows: int) -> None:
        if rows:
            with self._prepared(sql) as statement:
                cells = native_columns(columns), size(len(columns)), size(rows)
                self._check(loop(sqlite.loop_functions(), statement, *cells))

    def _columns(self, statement: ctypes.c_void_p) -> tuple[list[str], list[pa.DataType]]:
        """The names and the declared types."""
        indexes = range(self._sqlite.sqlite3_column_count(statement))
        names = [self._sqlite.sqlite3_column_name(statement, i).decode(errors="replace") for i in indexes]
        declarations = [self._sqlite.sqlite3_column_decltype(statement, i) or b"" for i in indexes]
        return names, [_DECLARED_TYPES.get(text.upper(), pa.int64()) for text in declarations]

    def _fetch(
        self, sql: str, parameters: Parameters, rows: int
    ) -> Iterator[tuple[pa.Table, list[pa.DataType]]]:
        """At least one batch, each with the declared types of the columns."""
        with self._prepared(sql) as statement:
            self._bind(statement, parameters)
            names, declared = self._columns(statement)
            with closing(fetched(statement, len(names), rows)) as results:
                for status, columns in results:
                    self._check(status)
                    yield pa.Table.from_arrays(columns, names), declared
                    self._connection()  # The caller may have closed it meanwhile.


def _literal(column: pa.Array) -> str | None:
    """The integer or NULL that is in every row, if there is one. As a literal it costs SQLite little."""
    if column.null_count == len(column):
        return "NULL"
    if column.type != pa.int64() or column.null_count:
        return None
    values = to_numpy(column)
    return str(values[0]) if values[0] == values[-1] and values.min() == values.max() else None


def _widest(types: Sequence[pa.DataType], otherwise: pa.DataType) -> pa.DataType:
    return next((kind for kind in (pa.large_string(), pa.float64(), pa.int64()) if kind in types), otherwise)


def _as_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    return pa.nulls(len(column), kind) if column.type == pa.null() else column.cast(kind, safe=False)


def one_table(tables: Sequence[pa.Table], declared: Sequence[pa.DataType]) -> pa.Table:
    """Joins results. Each column gets the widest type that it has in any, or else the declared one."""
    found = zip(*(table.schema.types for table in tables), strict=True)
    types = list(map(_widest, found, declared))
    return pa.concat_tables(
        pa.Table.from_arrays(list(map(_as_type, table.columns, types)), table.column_names)
        for table in tables
    )
