"""Groups rocprofv3's CSV files, DIR/[pmc_N/][HOST/]PREFIX_KIND.csv, into runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow.compute as pc

from rocprof_py.readers.base import Run
from rocprof_py.readers.jobs import Span, with_jobs
from rocprof_py.readers.rocprofv3.csv_kinds import CsvFile, Kind
from rocprof_py.readers.tabular import first_rows, time

_SUFFIX = re.compile(
    r"(?i)_?((hip|hsa|marker|rccl|rocdecode|rocjpeg|ompt)_api_trace|regions_trace|counter_collection(_trace)?"
    r"|(kernel|memory_copy|memory_allocation|scratch_memory)_trace|agent_info)\.csv$"
)
_PASS_FOLDER = re.compile(r"(?:pmc|pass)_(\d{1,9})")
_TAIL_BYTES = 64 << 10


def prefix_of(file: CsvFile) -> str | None:
    """None for a file that was renamed."""
    suffix = _SUFFIX.search(file.source.name)
    return file.source.name[: suffix.start()] if suffix else None


def pass_of(file: CsvFile) -> int | None:
    found = filter(None, map(_PASS_FOLDER.fullmatch, file.source.path.parent.parts[-2:]))
    return next((int(folder[1]) for folder in found), None)


def group_runs(files: Sequence[CsvFile]) -> list[Run]:
    sets = _sets(files)
    with_records = {label: found for label, found in sets.items() if _kinds(found) != {Kind.AGENTS}}
    joined = _join_passes(with_records or sets)
    return with_jobs(
        (Run(str(label), tuple(file.source for file in found)), _span(found) if len(joined) > 1 else None)
        for label, found in joined.items()
    )


def _sets(files: Sequence[CsvFile]) -> dict[Path, list[CsvFile]]:
    """The files of each process."""
    sets: dict[Path, list[CsvFile]] = defaultdict(list)
    renamed: dict[Path, list[CsvFile]] = defaultdict(list)
    for file in files:
        folder, prefix = file.source.path.parent, prefix_of(file)
        if prefix is None:
            renamed[folder].append(file)
        else:
            sets[folder / f"{prefix}_*.csv" if prefix else folder].append(file)
    for folder, found in renamed.items():
        if len(_kinds(found)) == len(found) and not _kinds(found) & _kinds(sets.get(folder, ())):
            sets[folder] += found
        else:
            sets.update({file.source.path: [file] for file in found})
    return sets


def _join_passes(sets: dict[Path, list[CsvFile]]) -> dict[Path, list[CsvFile]]:
    """Each pass runs the program again, under other pids: its processes are paired in the order of those."""
    joined: dict[Path, list[CsvFile]] = {}
    passes: dict[Path, dict[int, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for label in sorted(sets, key=lambda path: (len(path.name), path.name)):
        number = pass_of(sets[label][0])
        if number is not None and Kind.COUNTERS in _kinds(sets[label]):
            parts = sets[label][0].source.path.parent.parts
            passes[Path(*(_PASS_FOLDER.sub("pmc_*", part) for part in parts))][number].append(label)
        else:
            joined[label] = sets[label]
    for by_number in passes.values():
        ordered = [labels for _, labels in sorted(by_number.items())]
        can_pair = len({len(labels) for labels in ordered}) == 1
        for group in zip(*ordered, strict=True) if can_pair else ([x] for labels in ordered for x in labels):
            joined[group[0]] = [file for label in group for file in sets[label]]
    return joined


def _kinds(files: Iterable[CsvFile]) -> set[Kind]:
    return {file.kind for file in files}


def _span(files: Sequence[CsvFile]) -> Span | None:
    """When the process ran, judged by the first and last rows of its files."""
    times = []
    for file in files:
        if pass_of(file) == pass_of(files[0]):
            rows = first_rows(file.source, file.header, {"time": time("start_timestamp")}, _tail(file))
            times += pc.min_max(rows["time"]).as_py().values()
    known = list(filter(None, times))
    return (min(known), max(known)) if known else None


def _tail(file: CsvFile) -> bytes:
    """The last lines. Of a compressed file these are noise, which yields no rows."""
    with file.source.path.open("rb") as stream:
        size = stream.seek(0, 2)
        stream.seek(max(0, size - _TAIL_BYTES))
        return stream.read().partition(b"\n")[2] if size > _TAIL_BYTES else b""
