"""rocprof's statistics files: calls, time and share by name."""

import csv
from collections import defaultdict
from pathlib import Path

from rocprof_py.analysis.records import StoredStrings
from rocprof_py.base.text import spreadsheet_safe
from rocprof_py.model.batches import OpKind
from rocprof_py.reports.totals import Sum, totals_of
from rocprof_py.store.database import Database
from rocprof_py.store.meta import read_meta

_HEADER = ("Name", "Calls", "TotalDurationNs", "AverageNs", "Percentage")
_BARRIER = "<barrier packet>"
_DESCRIPTOR_SUFFIXES = (".kd", " [clone .kd]")
_FILE_OF_DOMAIN = {"hip": "hip_stats", "hsa": "hsa_stats", "dispatch": "hsa_stats", "kfd": "kfd_stats"}
_FILE_OF_KIND = {OpKind.COPY: "copy_stats", OpKind.MEMSET: "copy_stats"}
_CALLS_THAT_ROCPROF_LINKS = (
    "*WaitEvent*",
    "hipStreamSynchronize*",
    "hipDeviceSynchronize",
    "hipStream*Value*",
    "hipMemcpy*",
    "hipMemset*",
    "hip*Launch*",
)
# rocprof drops every other marker, such as that of hipEventRecord, and each percentage depends on it.
_MARKERS_THAT_ROCPROF_COUNTS = f"""
    SELECT count(end_ns - begin_ns), ifnull(sum(end_ns - begin_ns), 0) FROM op
    WHERE kind = {OpKind.BARRIER:d} AND name_id IN (SELECT id FROM string WHERE text GLOB '*Marker*')
        AND (SELECT name_id FROM api_call WHERE id = api_id) IN (SELECT id FROM string
            WHERE {" OR ".join(f"text GLOB '{pattern}'" for pattern in _CALLS_THAT_ROCPROF_LINKS)})
"""


def totals_by_file(database: Database) -> dict[str, dict[str, Sum]]:
    """For each file's middle name, such as hip_stats, the durations by name."""
    files: dict[str, dict[str, Sum]] = defaultdict(lambda: defaultdict(Sum))
    totals, strings = totals_of(database), StoredStrings(database)

    def text(string_id: int) -> str:
        return strings.texts([string_id])[0] or ""

    for (domain, name), total in totals.calls.items():
        if total.recorded_ns.rows and (file := _FILE_OF_DOMAIN.get(text(domain))):
            files[file][text(name)] += total.recorded_ns
    is_from_rocprof = read_meta(database).get("source_format") == "rocprof"
    for (kind, name, symbol, _), total in totals.ops.items():
        if total.recorded_ns.rows:
            label = _op_name(kind, text(name), text(symbol), is_from_rocprof)
            files[_FILE_OF_KIND.get(OpKind(kind), "stats")][label] += total.recorded_ns
    if is_from_rocprof and "hip_stats" in files and _BARRIER in files.get("stats", ()):
        del files["stats"][_BARRIER]
        if (counted := Sum(*database.rows(_MARKERS_THAT_ROCPROF_COUNTS)[0])).rows:
            files["stats"][_BARRIER] = counted
    if totals.ops:
        # A script that reads one of the two expects the other, if only its header.
        files.update((file, {}) for file in {"stats", "copy_stats"} - set(files))
    return files


def write_statistics(totals: dict[str, Sum], path: Path) -> None:
    whole = sum(total.value for total in totals.values())
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(_HEADER)
        for name, total in sorted(totals.items(), key=lambda item: (-item[1].value, item[0])):
            share = total.value * 100.0 / whole if whole else 0.0
            cell = spreadsheet_safe(name).replace("\0", "\\x00")
            writer.writerow((cell, total.rows, total.value, total.value // total.rows, share))


def _op_name(kind: int, name: str, symbol: str, is_from_rocprof: bool) -> str:
    if kind == OpKind.BARRIER and ("Marker" in name or not is_from_rocprof):
        return _BARRIER
    keeps_suffix = is_from_rocprof and symbol.removeprefix(name) in _DESCRIPTOR_SUFFIXES
    return symbol if keeps_suffix else name
