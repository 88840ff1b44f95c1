"""Finds the runs in the files and folders that a user names."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rocprof_py import extensions
from rocprof_py.dataset.manifest import MANIFEST, is_dataset
from rocprof_py.errors import InputError
from rocprof_py.ranks.naming import job_of
from rocprof_py.readers.base import Reader, Run
from rocprof_py.readers.database import database_runs, is_database
from rocprof_py.readers.source import Source

_MAX_LISTED = 12
_OUTPUT_ENDING = re.compile(r"\.(db|json|pftrace|sysinfo\.txt|(\w*stats\.|memcopy_info\.)?csv)(\.gz)?$")


@dataclass(frozen=True)
class FoundRun:
    reader: Reader | None  # None for a database of ours
    run: Run


def readers() -> list[Reader]:
    found: list[Reader] = []
    for reader_type in extensions.load_all(extensions.READERS):
        with _passed_over_if_faulty(reader_type):
            found.append(reader_type())
    return sorted(found, key=lambda reader: -reader.priority)


@contextmanager
def _passed_over_if_faulty(reader_type: type) -> Iterator[None]:
    try:
        with extensions.blaming(reader_type):
            yield
    except extensions.ExtensionError as error:
        warnings.warn(str(error), extensions.ExtensionWarning, stacklevel=1)


def _in_natural_order(path: object) -> list[object]:
    """rank2 comes before rank10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", str(path)))]


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted((name for name in folders if not name.startswith(".")), key=_in_natural_order)
        paths = (
            Path(parent, name) for name in sorted(files, key=_in_natural_order) if not name.startswith(".")
        )
        yield from (path for path in paths if path.is_file())


def _reader_of(source: Source, candidates: list[Reader]) -> Reader | None:
    """A reader that fails is taken off `candidates`."""
    for reader in list(candidates):
        with _passed_over_if_faulty(type(reader)):
            if reader.recognises(source):
                return reader
            continue
        candidates.remove(reader)
    return None


def _claim_file(path: Path, candidates: list[Reader]) -> dict[Path, Reader | None]:
    source = Source(path)
    if is_database(source):
        return {path: None}
    if reader := _reader_of(source, candidates):
        return {path: reader}
    if not source.text_head.strip():
        raise InputError(f"{path} is empty, so it has no records; check that the profiled run used the GPU")
    missing = {name: None for reader in candidates for name in reader.missing_columns(source)}
    if missing:
        raise InputError(
            f"{path} has no {' or '.join(missing)} column; use the file as the profiler wrote it"
        )
    formats = ", ".join(reader.name for reader in candidates)
    raise InputError(f"{path} is not a trace in a format that rocprof-py reads ({formats})")


def _is_output(path: Path, bases: set[Path]) -> bool:
    return path.with_name(_OUTPUT_ENDING.sub("", path.name) or path.name) in bases


def _claim_folder(folder: Path, candidates: list[Reader]) -> dict[Path, Reader | None]:
    """Our earlier outputs in a folder count only if it holds nothing else."""
    if is_dataset(folder):
        return {folder / MANIFEST: None}
    paths, refusals = list(_files_in(folder)), []
    databases = [path for path in paths if os.access(path, os.R_OK) and is_database(Source(path))]
    bases = {path.with_suffix("") for path in databases}
    claims: dict[Path, Reader | None] = {}
    for path in paths:
        try:
            if not _is_output(path, bases) and (reader := _reader_of(Source(path), candidates)):
                claims[path] = reader
        except InputError as refusal:
            refusals.append(refusal)
    if claims or databases:
        return claims or dict.fromkeys(databases)
    if refusals:
        raise refusals[0]
    raise InputError(f"{folder} holds no trace records; check that the profiled run used the GPU")


def _in_one_format_each(found: list[FoundRun]) -> list[FoundRun]:
    best: dict[object, FoundRun] = {}
    for each in sorted(found, key=lambda each: -each.reader.priority if each.reader else 0):
        best.setdefault(each.run.recording, each)
    kept: list[FoundRun] = []
    doubles: list[FoundRun] = []
    for each in found:
        is_double = each.run.recording and best[each.run.recording].reader is not each.reader
        (doubles if is_double else kept).append(each)
    if doubles:
        left_out, read = doubles[0].run.label, best[doubles[0].run.recording].run.label
        warnings.warn(f"reading {read}, and not {left_out}, its copy in another format", stacklevel=1)
    return kept


def _require_one_job(folder: Path, paths: set[Path], found: list[FoundRun]) -> None:
    inside = [each.run for each in found if any(source.path in paths for source in each.run.sources)]
    jobs = {job_of(run.label) or run.job or id(run): run.label for run in reversed(inside)}
    if len(jobs) > 1:
        labels = sorted(jobs.values(), key=_in_natural_order)
        listed = ", ".join(labels[:_MAX_LISTED]) + (", ..." if len(labels) > _MAX_LISTED else "")
        raise InputError(
            f"{folder} holds {len(jobs)} unrelated runs: {listed}; name one, or add --merge-traces"
        )


def find_runs(inputs: Sequence[Path], *, merge: bool = False) -> list[FoundRun]:
    """Inputs named together are meant together. Unrelated runs in one folder need `merge`."""
    candidates = readers()
    claims_of = {}
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not path.is_dir() and not path.is_file():
            raise InputError(f"{path} is a pipe or a device, which can be read only once; save it to a file")
        claims_of[path] = (_claim_folder if path.is_dir() else _claim_file)(path, candidates)

    sources_of: dict[Reader | None, list[Source]] = defaultdict(list)
    once_each = {
        path.resolve(): (path, reader) for claims in claims_of.values() for path, reader in claims.items()
    }
    for path, reader in once_each.values():
        sources_of[reader].append(Source(path))
    found = [
        FoundRun(reader, run)
        for reader, sources in sources_of.items()
        for run in (reader.runs(sources) if reader else database_runs(sources))
    ]
    if not found:
        raise InputError(f"{', '.join(map(str, inputs))} holds no trace records")
    found = _in_one_format_each(found)
    for path, claims in claims_of.items():
        if path.is_dir() and not merge:
            _require_one_job(path, set(claims), found)
    return found
