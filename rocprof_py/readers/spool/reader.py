"""Recognises spools, groups their files into runs, and reads them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rocprof_py.base.scratch import ScratchFolder
from rocprof_py.model.sink import Sink
from rocprof_py.readers.base import Reader, Run
from rocprof_py.readers.source import Source
from rocprof_py.readers.spool.layout import FILE_MAGIC
from rocprof_py.readers.spool.manifest import (
    FILE_NAME,
    FORMAT,
    SPOOL_SUFFIX,
    load_manifest,
    run_folder_of,
    spool_paths,
)
from rocprof_py.readers.spool.ring_copy import copy_newest, is_turning
from rocprof_py.readers.spool.window import Window, last_recorded_ns

# Work in a window may have been queued this long before it.
_CALLS_AHEAD_NS = 2_000_000_000


def _rank_of(folder: Path) -> int | None:
    manifest = load_manifest(folder)
    return manifest.rank if manifest else None


def first_pass(run: Run) -> list[Source]:
    """Naming run.json means its whole folder."""
    folder = Path(run.label)
    named = [source for source in run.sources if source.path.parent == folder and source.name != FILE_NAME]
    return named or [Source(path) for path in spool_paths(folder)]


@dataclass(eq=False)
class SpoolReader(Reader):
    window: Window | None = None
    is_running: bool = False  # the job goes on, so nothing is said of how it ended

    name = "spool"
    priority = 10

    def recognises(self, source: Source) -> bool:
        if source.name == FILE_NAME:
            return f'"{FORMAT}"'.encode() in source.text_head
        unwritten = source.name.endswith(SPOOL_SUFFIX) and not source.head.strip(b"\0")
        return source.head.startswith(FILE_MAGIC) or unwritten

    def runs(self, sources: Sequence[Source]) -> list[Run]:
        """Folders side by side are the ranks of one job, unless a rank is there twice."""
        sources_of: dict[Path, list[Source]] = defaultdict(list)
        for source in sources:
            sources_of[run_folder_of(source.path)].append(source)
        ranks = {folder: _rank_of(folder) for folder in sources_of}
        places = Counter((folder.parent, rank) for folder, rank in ranks.items() if rank is not None)
        mixed = {parent for (parent, _), count in places.items() if count > 1}
        return [
            Run(
                str(folder),
                tuple(files),
                None if ranks[folder] is None or folder.parent in mixed else str(folder.parent),
            )
            for folder, files in sources_of.items()
        ]

    def read(self, run: Run, sink: Sink) -> None:
        from rocprof_py.readers.spool.run_reader import RunReader  # every conversion loads this module

        folder, window = Path(run.label), self.window
        with ExitStack() as stack:
            paths = [stack.enter_context(source.uncompressed()) for source in first_pass(run)]
            if is_turning(folder):
                copy = stack.enter_context(ScratchFolder(folder.parent, ".rocprof-py-ring-"))
                # A snapshot ends when it is taken, since a small ring may have turned since it was asked for.
                if window and self.is_running:
                    window = window.shifted(max(last_recorded_ns() - window.to_ns, 0))
                copy_newest(folder, copy, window.from_ns - _CALLS_AHEAD_NS if window else 0)
                folder, paths = copy, [copy / path.name for path in paths if (copy / path.name).exists()]
            RunReader(folder, sink).finish(paths, window, is_running=self.is_running)
