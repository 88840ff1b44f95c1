"""rocprof's statistics files: calls, time and share by name."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rocprof_py.model.batches import OpKind
from rocprof_py.model.columns import UNKNOWN, to_numpy
from rocprof_py.store.database import Database
from rocprof_py.text import spreadsheet_safe

_HEADER = ("Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage")
_BARRIER = "<barrier packet>"
_DESCRIPTOR_SUFFIXES = (".kd", " [clone .kd]")
_FILE_OF_DOMAIN = {"hip": "hip_stats", "hsa": "hsa_stats", "dispatch": "hsa_stats", "kfd": "kfd_stats"}
_FILE_OF_KIND = {OpKind.COPY: "copy_stats", OpKind.MEMSET: "copy_stats"}


@dataclass
class Total:
    calls: int = 0
    duration_ns: int = 0

    def add(self, calls: int, duration_ns: int) -> None:
        self.calls += calls
        self.duration_ns += duration_ns


def totals_by_file(database: Database) -> dict[str, dict[str, Total]]:
    """For each file's middle name, such as hip_stats, the totals by name."""
    files: dict[str, dict[str, Total]] = defaultdict(lambda: defaultdict(Total))
    texts = _Texts(database)
    for (domain, name), total in _totals(database, "api_call", ("domain_id", "name_id")).items():
        if file := _FILE_OF_DOMAIN.get(texts[domain]):
            files[file][texts[name]].add(total.calls, total.duration_ns)
    is_from_rocprof = database.scalar("SELECT value FROM meta WHERE key = 'source_format'") == "rocprof"
    for (kind, name, symbol), total in _totals(database, "op", ("kind", "name_id", "symbol_id")).items():
        label = _op_name(kind, texts[name], texts[symbol], is_from_rocprof)
        files[_FILE_OF_KIND.get(OpKind(kind), "stats")][label].add(total.calls, total.duration_ns)
    if database.scalar("SELECT EXISTS (SELECT 1 FROM op)"):
        # A script that reads one of the two expects the other, if only its header.
        files.update((file, {}) for file in {"stats", "copy_stats"} - set(files))
    return files


def write_statistics(totals: dict[str, Total], path: Path) -> None:
    whole = sum(total.duration_ns for total in totals.values())
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(_HEADER)
        for name, total in sorted(totals.items(), key=lambda item: (-item[1].duration_ns, item[0])):
            share = total.duration_ns * 100.0 / whole if whole else 0.0
            cell = spreadsheet_safe(name).replace("\0", "\\x00")
            writer.writerow((cell, total.calls, total.duration_ns, total.duration_ns // total.calls, share))


def _op_name(kind: int, name: str, symbol: str, is_from_rocprof: bool) -> str:
    if kind == OpKind.BARRIER and ("Marker" in name or not is_from_rocprof):
        return _BARRIER
    keeps_suffix = is_from_rocprof and symbol.removeprefix(name) in _DESCRIPTOR_SUFFIXES
    return symbol if keeps_suffix else name


class _Texts(dict[int, str]):
    def __init__(self, database: Database) -> None:
        self._database = database

    def __missing__(self, string_id: int) -> str:
        text = self._database.scalar("SELECT text FROM string WHERE id = ?", (string_id,))
        return self.setdefault(string_id, text or "")


def _totals(database: Database, table: str, keys: tuple[str, ...]) -> dict[tuple[int, ...], Total]:
    """Grouped here and not by SQLite, which would sort every row to do it."""
    totals: dict[tuple[int, ...], Total] = defaultdict(Total)
    for batch in database.batches(f"SELECT {', '.join(keys)}, end_ns - begin_ns AS duration FROM {table}"):
        durations = to_numpy(batch["duration"])
        columns = [to_numpy(batch[key], null=0)[durations != UNKNOWN] for key in keys]
        if not len(columns[0]):
            continue
        combined = np.ravel_multi_index(columns, [int(column.max()) + 1 for column in columns])
        _, firsts, groups, counts = np.unique(
            combined, return_index=True, return_inverse=True, return_counts=True
        )
        sums = np.zeros(len(firsts), np.int64)
        np.add.at(sums, groups, durations[durations != UNKNOWN])
        for first, calls, duration in zip(firsts, counts.tolist(), sums.tolist(), strict=True):
            totals[tuple(int(column[first]) for column in columns)].add(calls, duration)
    return totals
