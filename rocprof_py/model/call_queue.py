"""Calls on their way to linking: small batches are joined, and another thread reads their arguments."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from rocprof_py.base.columns import as_shared_text
from rocprof_py.model.arguments import Arguments, read_arguments
from rocprof_py.model.rows import Rows
from rocprof_py.model.strings import Strings
from rocprof_py.model.waiting_rows import SMALL_BATCH_ROWS, joined


class CallQueue:
    """`link` gets the batches in order, on the caller's thread, while the next one is being read."""

    def __init__(self, strings: Strings, link: Callable[[Rows, list[Arguments]], None]) -> None:
        self._strings, self._link = strings, link
        self._small: list[Rows] = []
        self._small_rows = 0
        self._reader = ThreadPoolExecutor(1)
        self._being_read: tuple[Rows, Future[list[Arguments]]] | None = None

    def add(self, calls: Rows) -> None:
        # Linking numbers the streams of a batch unless it has that column.
        if self._small and ("stream" in calls) != ("stream" in self._small[0]):
            self._advance()
        self._small.append(calls)
        self._small_rows += calls.count
        if self._small_rows >= SMALL_BATCH_ROWS:
            self._advance()

    def flush(self) -> None:
        while self._small or self._being_read:
            self._advance()

    def end_thread(self) -> None:
        """A new one starts if more calls come."""
        self._reader.shutdown()
        self._reader = ThreadPoolExecutor(1)

    def _read(self, calls: Rows) -> list[Arguments]:
        # Loops repeat their arguments, which are then read, and stored, once.
        if "args" in calls.verbatim:
            calls.verbatim["args"] = as_shared_text(calls.verbatim["args"])
        return read_arguments(calls, self._strings)

    def _advance(self) -> None:
        earlier, self._being_read = self._being_read, None
        if self._small:
            calls, self._small, self._small_rows = joined(self._small), [], 0
            self._being_read = calls, self._reader.submit(self._read, calls)
        if earlier:
            self._link(earlier[0], earlier[1].result())
