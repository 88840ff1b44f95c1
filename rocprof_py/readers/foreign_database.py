"""Opens another tool's SQLite file, read-only, and says what is wrong with one that cannot be read."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rocprof_py.errors import InputError
from rocprof_py.readers.source import SQLITE_MAGIC, Source
from rocprof_py.store.database import Database, SqlError

_HEADER = struct.Struct(">16xH10xI")


def has_table(source: Source, pattern: str) -> bool:
    """Whether the file is SQLite with a table whose name matches. The head tells even of a cut file."""
    if not source.is_sqlite:
        return False
    if re.search(rf"(?i)CREATE TABLE\W+(IF NOT EXISTS\W+)?({pattern})\W".encode(), source.head):
        return True
    with suppress(SqlError), Database(source.path) as database:
        return any(re.fullmatch(pattern, name) for name in table_names(database))
    return False


def table_names(database: Database) -> list[str]:
    return [name for (name,) in database.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]


@contextmanager
def open_foreign(source: Source, kind: str) -> Iterator[Database]:
    with source.uncompressed() as path:
        _refuse_if_cut(source, path)
        try:
            with Database(path) as database:
                yield database
        except SqlError as error:
            cause = str(error).removeprefix(f"{path}: ")
            if cause == str(error):
                raise
            is_layout = cause.startswith("no such")
            cure = "it has a layout that this rocprof-py does not know" if is_layout else "copy it again"
            raise InputError(f"{source} cannot be read as {kind} ({cause}); {cure}") from error


def _refuse_if_cut(source: Source, path: Path) -> None:
    header = source.head.ljust(_HEADER.size, b"\0")
    page_bytes, pages = _HEADER.unpack_from(header)
    expected = max(len(SQLITE_MAGIC), pages * (65536 if page_bytes == 1 else page_bytes))
    size = path.stat().st_size
    if size < expected:
        raise InputError(f"{source} is cut: it holds {size:,} of its {expected:,} bytes; copy it again")
