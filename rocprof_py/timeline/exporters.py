"""The exporters behind --format json and --format pftrace."""

from pathlib import Path
from typing import TYPE_CHECKING

from rocprof_py.files import with_ending
from rocprof_py.timeline.export import export_timeline

if TYPE_CHECKING:
    from rocprof_py.store.trace import Trace


def write_json(trace: "Trace", base: Path) -> list[Path]:
    return [export_timeline(trace.path, with_ending(base, ".json")).path]


def write_pftrace(trace: "Trace", base: Path) -> list[Path]:
    return [export_timeline(trace.path, with_ending(base, ".pftrace")).path]
