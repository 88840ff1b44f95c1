"""The trace that a schedule or a filter starts from."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from rocprof_py.errors import UsageError
from rocprof_py.loading import load
from rocprof_py.store.database import Database
from rocprof_py.store.trace import Trace

TraceSource: TypeAlias = "Trace | str | os.PathLike[str]"


def as_trace(source: TraceSource) -> Trace:
    return source if isinstance(source, Trace) else load(source)


def refuse_to_replace(trace: Trace, outputs: Iterable[Path]) -> None:
    source = Path(trace.source)
    for output in outputs:
        if output.is_file() and source.is_file() and output.samefile(source):
            raise UsageError(f"the output would replace the input {source}; choose another name with -o")
        if output.is_dir() and output.suffix == ".db":
            raise UsageError(f"{output} is a folder; choose another name with -o")


def attach(database: Database, path: Path, name: str) -> None:
    """Read-only."""
    database.execute(f"ATTACH ? AS {name}", (f"{path.absolute().as_uri()}?mode=ro",))
