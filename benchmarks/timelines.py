"""The two timeline formats against each other, and `trace.api` against pandas' own way to read SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pandas as pd

import rocprof_py
from benchmarks.conversion import MILLION, generated_trace
from benchmarks.harness import ROCPROF_PY, Bench, Cost, Figure, cost_of, seconds

_REPEATS = 3


def _export(database: Path, ending: str, *options: str) -> tuple[Cost, int]:
    path = database.with_suffix(ending)
    cost = cost_of([*ROCPROF_PY, "export", database, "-o", path, *options])
    size = path.stat().st_size
    path.unlink()
    return cost, size


def _formats(database: Path) -> Iterator[Figure]:
    # In turns, so that a change in the machine's load meets both.
    turns = [(_export(database, ".json"), _export(database, ".pftrace")) for _ in range(_REPEATS)]
    json, pftrace = (min(runs, key=lambda run: run[0].wall_s) for runs in zip(*turns, strict=True))
    exports = {
        ".json": json,
        ".pftrace": pftrace,
        ".pftrace.gz": _export(database, ".pftrace.gz"),
        ".pftrace --max-size 20MB": _export(database, ".pftrace", "--max-size", "20MB"),
    }
    for name, (cost, size) in exports.items():
        yield Figure(f"export {name}, 1M calls: wall time", cost.wall_s, "s")
        yield Figure(f"export {name}: size", size / 10**6, "MB")
        yield Figure(f"export {name}: peak memory", cost.peak_mib, "MiB")
    yield Figure("speed of .pftrace against .json", json[0].wall_s / pftrace[0].wall_s, "times", at_least=1)
    yield Figure("size of .json against .pftrace", json[1] / pftrace[1], "times", at_least=3)


def _frames(database: Path) -> Iterator[Figure]:
    def with_pandas() -> None:
        with closing(sqlite3.connect(database)) as connection:
            pd.read_sql("SELECT * FROM api", connection)

    ours, theirs = seconds(lambda: rocprof_py.load(database).api, _REPEATS), seconds(with_pandas, _REPEATS)
    yield Figure("trace.api, 1M calls", ours, "s")
    yield Figure("pandas.read_sql of the same view", theirs, "s")
    yield Figure("speed of trace.api against pandas.read_sql", theirs / ours, "times", at_least=4)


def measure(bench: Bench) -> Iterator[Figure]:
    with rocprof_py.convert(
        generated_trace(bench, MILLION), bench.folder / "timelines", formats=()
    ).trace as trace:
        database = trace.path
    yield from _formats(database)
    yield from _frames(database)
    database.unlink()
