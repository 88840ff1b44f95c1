"""A trace that is too large for memory, as windows of some processes and a stretch of time each."""

from __future__ import annotations

import os
from collections.abc import Iterator

from rocprof_py.analysis.windows.connection import WindowDatabase
from rocprof_py.analysis.windows.model import WEIGHTS, WHOLE, TraceWindow
from rocprof_py.analysis.windows.survey import WindowSurvey
from rocprof_py.base.errors import UsageError
from rocprof_py.store.database import Database
from rocprof_py.store.row_counts import count_rows

LIMIT_VARIABLE = "ROCPROF_PY_MOST_RECORDS"
_MOST_RECORDS = 2_400_000
_WINDOWS_IN_THE_LIMIT = 3


def windows_by_launch(database: Database) -> Iterator[tuple[Database, TraceWindow]]:
    """Each with a connection whose tables of records hold only that window, and which closes at the next.

    A trace that fits is its own only window.
    """
    if fits_in_memory(database):
        yield database, WHOLE
        return
    survey = survey_windows(database, by_launch=True)
    for window in survey.windows():
        with WindowDatabase(database, survey.rows_of(window)) as connection:
            yield connection, window


def survey_windows(database: Database, *, by_launch: bool = False) -> WindowSurvey:
    """An op is in every window in which it runs, or with `by_launch` in the one of its call."""
    return WindowSurvey(database, by_launch, max(_most_records() // _WINDOWS_IN_THE_LIMIT, 1))


def fits_in_memory(database: Database) -> bool:
    most, counts = _most_records(), count_rows(database)
    return not most or sum(weight * counts[table] for table, weight in WEIGHTS.items()) <= most


def window_notes(database: Database, consequence: str) -> list[str]:
    """For a report whose figures depend on the windows."""
    if fits_in_memory(database):
        return []
    return [f"So large a trace is read in windows: {consequence}. {LIMIT_VARIABLE}=0 reads it whole."]


def _most_records() -> int:
    text = os.environ.get(LIMIT_VARIABLE, "").strip().replace(",", "").replace("_", "") or str(_MOST_RECORDS)
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise UsageError(f"{LIMIT_VARIABLE} is {text!r}; give a number of records, or 0 for no limit")
    return int(text)
