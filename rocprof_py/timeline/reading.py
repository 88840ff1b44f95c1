"""Reads the database for a timeline: sorted rows on a thread of their own, and their strings."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import orjson
import pyarrow as pa

from rocprof_py.base.arrays import numbered
from rocprof_py.base.columns import UNKNOWN, Integers, as_text, binary_column, encoded
from rocprof_py.base.read_ahead import SEVERAL, produced_ahead
from rocprof_py.store.database import Database

BATCH_ROWS = 1 << 15
UNNAMED = "(no name)"
_MOST_KNOWN_TEXTS = 20_000
_known_texts: WeakKeyDictionary[Database, dict[int, bytes]] = WeakKeyDictionary()


@contextmanager
def reading_ahead(
    path: Path, read: Callable[[Database], Generator[pa.Table, None, None]]
) -> Iterator[Iterator[pa.Table]]:
    """Starts to read now, on a connection of its own, and fetches batches while earlier ones are used."""
    with (
        Database(path) as database,
        closing(read(database)) as batches,
        closing(produced_ahead(chain([pa.table({})], batches), SEVERAL)) as ahead,
    ):
        next(ahead)  # Taking the empty table sets the thread to work on the first batch.
        yield ahead


def texts_of(database: Database, ids: Integers) -> pa.Array:
    """Batch after batch asks for much the same."""
    known = _known_texts.setdefault(database, {})
    if len(known) > _MOST_KNOWN_TEXTS:
        known.clear()
    wanted = ids.tolist()
    if missing := [each for each in wanted if each not in known]:
        sql = (
            "SELECT ifnull(text, ?) FROM json_each(?) AS wanted LEFT JOIN string ON string.id = wanted.value"
        )
        found = as_text(database.table(sql, (UNNAMED, orjson.dumps(missing).decode())).column(0))
        known.update(zip(missing, found.view(pa.large_binary()).to_pylist(), strict=True))
    return binary_column([known[each] for each in wanted]).view(pa.large_string())


def names(database: Database, ids: Integers, *, optional: bool = False) -> pa.Array:
    """The texts of ids in the table `string`, as a dictionary column. It has NULLs only if `optional`."""
    distinct, entries = numbered(ids)
    entries = np.where(ids == UNKNOWN, UNKNOWN, entries) if optional else entries
    return encoded(entries, texts_of(database, distinct))
