"""Writes a filtered copy of a trace, or its shards."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from rocprof_py.errors import OutputError, UsageError
from rocprof_py.exporters import check_formats
from rocprof_py.files import output_base, publish, staging_folder, with_ending
from rocprof_py.schedule.cutting.criteria import Conditions, Criteria
from rocprof_py.schedule.cutting.keys import SHARD_KINDS
from rocprof_py.schedule.cutting.part import write_part
from rocprof_py.schedule.cutting.plan import Plan
from rocprof_py.schedule.sources import TraceSource, as_trace, write_files
from rocprof_py.store.trace import Trace

_MAX_WORKERS = 8


@dataclass(frozen=True)
class Part:
    paths: list[Path]  # the database first
    contents: str
    ops: int


@dataclass(frozen=True)
class Filtered:
    parts: list[Part]
    notes: list[str]


def filter_trace(
    trace: TraceSource,
    output: "str | os.PathLike[str]",
    *,
    begin: str | int | None = None,
    end: str | int | None = None,
    range_name: str | None = None,
    kernel: str | None = None,
    gpus: Collection[int] = (),
    ranks: Collection[int] = (),
    shard_by: str | None = None,
    shards: int | None = None,
    formats: str | Iterable[str] = "db",
) -> Filtered:
    """Write OUTPUT.db with what meets all the criteria, or with `shard_by`, OUTPUT/<shard_by>.<index>.db.

    `begin` and `end` are times such as "20ms" since the trace's start, or database times. `kernel` is a
    regular expression. `shard_by` is "queue", "stream", "gpu" or "rank"; without `shards`, each gets a file.
    """
    _check_sharding(shard_by, shards)
    formats, source = check_formats(formats), as_trace(trace)
    criteria = Criteria(begin, end, range_name, kernel, gpus, ranks)
    conditions = Conditions(source.database, criteria)
    base = output_base(output) if shard_by is None else Path(output) / shard_by
    with staging_folder(base) as scratch:
        plan = Plan(scratch / "plan", source.path, conditions, shard_by, shards)
        contents = [_describe(source, criteria, keys, shard_by) for keys in plan.assignment.contents]

        def write(index: int, name: Path) -> list[Path]:
            meta = {**contents[index], "time_base_ns": str(conditions.selection.start_ns)}
            return write_files(
                partial(write_part, plan, index, meta), with_ending(name, ".db"), formats, source
            )

        if shard_by is None:
            written = [write(0, base)]
        else:
            written = _replace_shards(source, base, _in_parallel(write, scratch / shard_by, len(contents)))
    parts = [
        Part(paths, "; ".join(contents[i].values()), plan.op_counts[i]) for i, paths in enumerate(written)
    ]
    return Filtered(parts, plan.assignment.notes)


def _check_sharding(shard_by: str | None, shards: int | None) -> None:
    kinds = ", ".join(SHARD_KINDS)
    if shard_by is None and shards is not None:
        raise UsageError(f"--shards needs --shard-by, with one of {kinds}")
    if shard_by not in (None, *SHARD_KINDS):
        raise UsageError(f"cannot shard by {shard_by!r}; choose from {kinds}")
    if shards is not None and shards < 1:
        raise UsageError(f"cannot write {shards} shards; give 1 or more")


def _describe(source: Trace, criteria: Criteria, keys: list[str], shard_by: str | None) -> dict[str, str]:
    """The entries of `meta` that say what a part holds."""
    entries = {"filter": str(criteria) or "everything"} if str(criteria) or shard_by is None else {}
    if shard_by is not None:
        entries["shard"] = ", ".join(keys) or "no work"
    return {key: "; ".join(filter(None, [source.meta.get(key), text])) for key, text in entries.items()}


def _in_parallel(write: Callable[[int, Path], list[Path]], base: Path, count: int) -> list[list[Path]]:
    # SQLite and the timeline writers let go of the interpreter's lock, so threads do.
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_WORKERS))
    try:
        return list(pool.map(write, range(count), [with_ending(base, f".{index}") for index in range(count)]))
    finally:
        pool.shutdown(cancel_futures=True)


def _replace_shards(source: Trace, base: Path, staged: list[list[Path]]) -> list[list[Path]]:
    """An earlier set of the same kind goes, since its files would pass for a part of this one."""
    is_shard = re.compile(rf"{base.name}\.\d+\.(db|parquet|(json|pftrace)(\.gz)?|(\w+\.)?csv)").fullmatch
    earlier = [path for path in base.parent.iterdir() if is_shard(path.name)]
    if Path(source.source).resolve() in [path.resolve() for path in earlier]:
        raise OutputError(
            f"the shards would replace the input {source.source}; choose another folder with -o"
        )
    for path in earlier:
        path.rename(staged[0][0].with_name(f"earlier.{path.name}"))
    for path in chain.from_iterable(staged):
        publish(path, base.parent / path.name)
    return [[base.parent / path.name for path in paths] for paths in staged]
