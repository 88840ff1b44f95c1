"""Reading a table's pages gives what SQLite itself reads."""

import random
import sqlite3
from contextlib import closing

import pytest

from rocprof_py.store.database import Database, SqlError

COLUMNS = ("words", "id", "number", "unset")


def write_table(path, seed, setup=""):
    """Numbers of every width, texts that overflow their page, and the gaps that edits leave."""
    choose = random.Random(seed)
    numbers = [
        None,
        0,
        1,
        *(sign * 2**bits + step for bits in range(63) for sign in (1, -1) for step in (-1, 0)),
    ]
    lengths = [0, 1, 20, 20, 20, 20, 20, 460, 470, 480, 1000, 5000]
    ids = {*range(1, 3000), *choose.sample(numbers[3:], 30), 2**63 - 1, -(2**63)}
    rows = [
        (
            row_id,
            choose.random(),
            choose.choice(numbers),
            choose.choice([None, "é" + "x" * choose.choice(lengths), ""]),
        )
        for row_id in choose.sample(sorted(ids), len(ids))
    ]
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA page_size = {512 << seed % 8}; {setup}")
        connection.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, skipped, number INTEGER, words TEXT)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        connection.execute("DELETE FROM t WHERE id % 7 = 3 OR id BETWEEN 500 AND 900")
        connection.execute("ALTER TABLE t ADD COLUMN unset INTEGER")
    return path


def selected(path, ranges):
    with closing(sqlite3.connect(path)) as connection:
        sql = f"SELECT {', '.join(COLUMNS)} FROM t WHERE id BETWEEN ? AND ? ORDER BY id"
        return [row for pair in ranges for row in connection.execute(sql, pair)]


def scanned(path, *ranges, rows=100):
    with Database(path) as database:
        batches = database.scan("t", COLUMNS, *ranges, rows=rows)
        return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


@pytest.mark.parametrize("seed", range(8))
def test_scan_equals_select(tmp_path, seed):
    path = write_table(tmp_path / "t.db", seed)
    assert scanned(path) == selected(path, [(-(2**63), 2**63 - 1)])
    bounds = sorted(random.Random(seed).sample(range(-10, 3100), 40))
    ranges = [*zip(bounds[::2], bounds[1::2], strict=True), (4096, 4096)]
    assert scanned(path, ranges, rows=33) == selected(path, ranges)
    assert scanned(path, []) == []


@pytest.mark.parametrize("setup", ["PRAGMA auto_vacuum = FULL", "PRAGMA journal_mode = WAL"])
def test_files_that_other_tools_rewrote(tmp_path, setup):
    path = write_table(tmp_path / "t.db", 0, setup)
    with closing(sqlite3.connect(path)) as editing:
        with editing:
            editing.execute("UPDATE t SET number = 5 WHERE id = 1")
        assert scanned(path, [(1, 400)]) == selected(path, [(1, 400)])


def test_damaged_page_is_an_error(tmp_path):
    path = write_table(tmp_path / "t.db", 0)
    content = path.read_bytes()
    path.write_bytes(content[:1024] + b"\xff" * (len(content) - 1024))
    with pytest.raises(SqlError, match="malformed"):
        scanned(path)
