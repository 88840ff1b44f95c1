"""Brings a trace's calls and ops into memory: all at once, or one window while the one before is in use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing

from rocprof_py.analysis.windows import fits_in_memory, survey_windows
from rocprof_py.analysis.windows.connection import WindowDatabase
from rocprof_py.analysis.windows.model import WHOLE, TraceWindow
from rocprof_py.base.read_ahead import mapped_ahead, run_meanwhile
from rocprof_py.reports.process_trace import HeldRecords, ProcessTrace
from rocprof_py.reports.trace_outline import TraceOutline
from rocprof_py.reports.whole_trace import WholeTrace
from rocprof_py.store.database import Database


def held_windows(database: Database, whole: WholeTrace) -> Iterator[tuple[TraceWindow, list[ProcessTrace]]]:
    """Each list is valid until the next is asked for. Meanwhile `whole` shows its window."""
    if fits_in_memory(database):
        yield WHOLE, whole.take_records(HeldRecords(database))
        return
    outline = TraceOutline(database)
    with run_meanwhile(outline.scan_calls(), outline.scan_ops()):
        survey = survey_windows(database)
    whole.take_outline(outline)

    def read(window: TraceWindow) -> tuple[Database, TraceWindow, list[ProcessTrace]]:
        connection = WindowDatabase(database, survey.rows_of(window))
        records = HeldRecords(connection)
        connection.choose(survey.frames_of(window, records.launch_times()))
        return connection, window, records.traces(window)

    with closing(mapped_ahead(read, survey.windows())) as ahead:
        for connection, window, traces in ahead:
            with connection:
                whole.show(connection)
                yield window, traces
                traces.clear()  # Or three windows would be in memory.
