"""Writes a filtered copy of a trace, or its shards."""

import os
import re
import shutil
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rocprof_py.errors import UsageError
from rocprof_py.files import output_base, staging_folder, with_ending
from rocprof_py.schedule.cutting.criteria import Conditions, Criteria
from rocprof_py.schedule.cutting.keys import SHARD_KINDS
from rocprof_py.schedule.cutting.part import write_part
from rocprof_py.schedule.cutting.plan import Plan
from rocprof_py.schedule.outputs import further_formats, publish_all, write_formats
from rocprof_py.schedule.sources import TraceSource, as_trace, refuse_to_replace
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
    formats, source = further_formats(formats), as_trace(trace)
    criteria = Criteria(begin, end, range_name, kernel, gpus, ranks)
    conditions = Conditions(source.database, criteria)
    base = output_base(output) if shard_by is None else Path(output) / shard_by
    refuse_to_replace(source, [with_ending(base, ".db")])
    with staging_folder(with_ending(base, ".db")) as scratch:
        plan = Plan(scratch / "plan", source.path, conditions, shard_by, shards)
        contents = [_describe(source, criteria, keys, shard_by) for keys in plan.assignment.contents]
        names = [base.name] if shard_by is None else [f"{shard_by}.{index}" for index in range(len(contents))]
        staged = _write_parts(plan, [scratch / name for name in names], contents, formats)
        published = publish_all(source, [path for paths in staged for path in paths], base.parent)
    if shard_by is not None:
        _remove_earlier_shards(source, base, set(published))
    parts = [
        Part([base.parent / path.name for path in paths], "; ".join(contents[index].values()), plan.op_counts[index])
        for index, paths in enumerate(staged)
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


def _write_parts(plan: Plan, bases: list[Path], contents: list[dict[str, str]], formats: list[str]) -> list[list[Path]]:
    def write(index: int) -> list[Path]:
        meta = {**contents[index], "time_base_ns": str(plan.conditions.selection.start_ns)}
        write_part(plan, index, with_ending(bases[index], ".db"), meta)
        return write_formats(bases[index], formats)

    # SQLite and the timeline writers let go of the interpreter's lock, so threads do.
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_WORKERS))
    try:
        return list(pool.map(write, range(len(bases))))
    finally:
        pool.shutdown(cancel_futures=True)


def _remove_earlier_shards(source: Trace, base: Path, current: set[Path]) -> None:
    """Shards of another run, left beside these, would pass for a part of this one."""
    is_shard = re.compile(rf"{base.name}\.\d+\.(db|parquet|(json|pftrace)(\.gz)?|(\w+\.)?csv)").fullmatch
    for path in base.parent.iterdir():
        if is_shard(path.name) and path not in current and path.resolve() != Path(source.source).resolve():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
