"""The files that are made from a new database, and how a set of them takes its place."""

from collections.abc import Iterable
from pathlib import Path

from rocprof_py.exporters import check_formats, exporter
from rocprof_py.files import publish, with_ending
from rocprof_py.schedule.sources import refuse_to_replace
from rocprof_py.store.trace import Trace
from rocprof_py.timeline.export import export_timeline

_COMPRESSED_TIMELINES = ("json.gz", "pftrace.gz")


def further_formats(formats: str | Iterable[str]) -> list[str]:
    """The formats of a list such as "db,pftrace.gz", but for the database, which is always written."""
    words = formats.replace(",", " ").lower().split() if isinstance(formats, str) else list(formats)
    check_formats(word for word in words if word not in _COMPRESSED_TIMELINES)
    return [word for word in dict.fromkeys(words) if word != "db"]


def write_formats(base: Path, formats: list[str]) -> list[Path]:
    """From BASE.db, which comes first in the result."""
    paths = [with_ending(base, ".db")]
    for name in formats:
        if name in _COMPRESSED_TIMELINES:
            paths.append(export_timeline(paths[0], with_ending(base, f".{name}")).path)
        else:
            with Trace(paths[0]) as trace:
                paths += exporter(name)(trace, base)
    return paths


def publish_all(source: Trace, staged: list[Path], folder: Path) -> list[Path]:
    paths = [folder / path.name for path in staged]
    refuse_to_replace(source, paths)
    for finished, path in zip(staged, paths, strict=True):
        publish(finished, path)
    return paths
