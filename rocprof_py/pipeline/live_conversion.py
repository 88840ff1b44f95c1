"""Converts a spool while the app writes it, so that little is left to do at its end."""

import os
import shutil
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rocprof_py.base.files import staging_folder
from rocprof_py.base.progress import Progress, no_progress
from rocprof_py.readers.spool.manifest import spool_paths

if TYPE_CHECKING:
    from rocprof_py.readers.detect import FoundRun
    from rocprof_py.readers.spool.run_reader import RunReader
    from rocprof_py.reports.totals import RunningTotals

# Less than this converts in about the time that it takes to load the code.
_BYTES_WORTH_BEGINNING = 2 << 20
_SECONDS_BETWEEN_ROUNDS = 0.25
# Lower still, a round that is under way at the app's end would crawl on a busy machine.
_NICENESS = 10
# The database is several times the spool's size, and must never cost the spool its room.
_LEAST_FREE_BYTES = 2 << 30


class LiveConversion:
    """Only an aid: after any failure its work is thrown away, and `ingest` starts anew from the spool."""

    def __init__(self, spool: Path, beside: Path) -> None:
        self._spool, self._beside = spool, beside
        self._stopping = threading.Event()
        self._scratch, self._writing = ExitStack(), ExitStack()
        self._reader: RunReader | None = None
        self._bytes_read, self._total_bytes = 0, 1
        self._progress: Progress = no_progress
        self._thread = threading.Thread(target=self._follow, name="rocprof-py-convert", daemon=True)

    def start(self) -> None:
        """After the app's start, which forks."""
        with suppress(RuntimeError):  # no more threads
            self._thread.start()

    def ingest(self, found: Sequence["FoundRun"], path: Path, progress: Progress) -> "RunningTotals | None":
        """Write the database of the spool's run, going on from what is done."""
        from rocprof_py.pipeline.ingesting import ingest
        from rocprof_py.readers.spool.reader import first_pass

        self._stop()
        if reader := self._reader:
            self._total_bytes, self._progress = max(1, self._spool_bytes()), progress
            with self._writing:
                self._writer.renew_threads()
                reader.finish([source.path for source in first_pass(found[0].run)])
                progress("linking", None)
            shutil.move(self._database, path)
        return ingest(found, path, progress, read=self._added_up if reader else None)

    def discard(self) -> None:
        self._stop()
        self._drop_work()

    def _stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            with suppress(OSError):  # it takes a privilege
                os.setpriority(
                    os.PRIO_PROCESS, self._thread.native_id or 0, os.getpriority(os.PRIO_PROCESS, 0)
                )
            self._thread.join()

    def _drop_work(self) -> None:
        self._reader = None
        # With an error, the writer closes its file without finishing it.
        with suppress(Exception), self._scratch, self._writing:
            raise InterruptedError

    def _spool_bytes(self) -> int:
        return sum(path.stat().st_size for path in spool_paths(self._spool))

    def _follow(self) -> None:
        try:
            # On Linux this is for the thread alone, and for those that it starts.
            os.nice(_NICENESS)
            while not self._stopping.wait(_SECONDS_BETWEEN_ROUNDS):
                if self._reader:
                    self._reader.catch_up(self._may_go_on)
                elif self._spool_bytes() >= _BYTES_WORTH_BEGINNING:
                    self._begin()
        except Exception:
            self._drop_work()

    def _begin(self) -> None:
        from rocprof_py.readers.spool.run_reader import RunReader
        from rocprof_py.reports.totals import RunningTotals
        from rocprof_py.store.writer import TraceWriter

        self._added_up = RunningTotals()
        self._database = self._scratch.enter_context(staging_folder(self._beside)) / "live.db"
        self._writer = self._writing.enter_context(
            TraceWriter(self._database, self._advance, self._added_up.add)
        )
        self._writer.set_meta("source_format", "spool")
        self._reader = RunReader(self._spool, self._writer)

    def _advance(self, count: int) -> None:
        self._bytes_read += count
        self._progress("reading", min(1, self._bytes_read / self._total_bytes))

    def _may_go_on(self) -> bool:
        if shutil.disk_usage(self._database.parent).free < _LEAST_FREE_BYTES:
            raise OSError("the disk is nearly full")
        return not self._stopping.is_set()
