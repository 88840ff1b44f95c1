"""Opens any input as a Trace."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

from rocprof_py.progress import Progress, no_progress
from rocprof_py.store.schema import is_our_database
from rocprof_py.store.trace import Trace


def _remove(folder: Path, owner_pid: int) -> None:
    # A forked child inherits the finalizer, but the folder is its parent's.
    if os.getpid() == owner_pid:
        shutil.rmtree(folder, ignore_errors=True)


def load(
    inputs: "str | os.PathLike[str] | Iterable[str | os.PathLike[str]]",
    *,
    merge: bool = False,
    progress: Progress = no_progress,
) -> Trace:
    """Open a database of ours. Anything else that `convert` reads goes through a temporary database."""
    if isinstance(inputs, str | os.PathLike) and is_our_database(Path(inputs).expanduser()):
        return Trace(Path(inputs).expanduser())
    from rocprof_py.conversion import as_paths, convert

    paths = as_paths(inputs)
    folder = Path(tempfile.mkdtemp(prefix="rocprof-py-"))
    try:
        trace = convert(paths, folder / "trace", formats=(), merge=merge, progress=progress).trace
    except BaseException:
        shutil.rmtree(folder)
        raise
    trace.source = " ".join(map(str, paths))
    weakref.finalize(trace.database, _remove, folder, os.getpid())
    return trace
