"""Writes the timeline of a database."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rocprof_py.analysis.selection import RowSelection, select
from rocprof_py.base.files import PathName, whole_output
from rocprof_py.base.progress import Progress, no_progress
from rocprof_py.base.read_ahead import SEVERAL, produced_ahead
from rocprof_py.base.text import counted
from rocprof_py.base.units import duration, size
from rocprof_py.store.database import Database
from rocprof_py.timeline import size as browser
from rocprof_py.timeline.contents import Contents
from rocprof_py.timeline.merging import Merged
from rocprof_py.timeline.model import Slices
from rocprof_py.timeline.origins import StackStyle
from rocprof_py.timeline.output import Drawing, Written, timeline_format, write_file
from rocprof_py.timeline.size import parse_size
from rocprof_py.timeline.size_estimate import warn_if_too_big
from rocprof_py.timeline.size_limit import write_merged

# Wait arrows and the critical path need the whole dependency graph in memory.
MAX_ROWS_FOR_DEPENDENCIES = 200_000
# Each process has a graph of its own, which takes over 10 ms however small it is.
MAX_PROCESSES_FOR_DEPENDENCIES = 128
_EXACT_JSON_NS = 1000 * 2**43
# SQLite scans the whole table for a max and a min in one SELECT.
_IDS = "ifnull((SELECT max(id) FROM {0}) - (SELECT min(id) FROM {0}) + 1, 0)"
_ROWS = " + ".join(map(_IDS.format, ("api_call", "op")))


@dataclass(frozen=True)
class Export:
    """The timeline that `Trace.export` wrote. `notes` tell where it differs from the database.

    `window` is the part that `begin` and `end` chose, in ns on the timeline. Some slices reach further.
    """

    path: Path
    bytes: int
    slices: int
    arrows: int
    corrected: int
    merged: Merged | None
    notes: list[str]
    window: tuple[int, int] | None = None

    def __str__(self) -> str:
        contents = f"{counted(self.slices, 'slice')}, {counted(self.arrows, 'arrow')}, {size(self.bytes)}"
        return f"{self.path}: {contents}"


def export_timeline(
    database_path: PathName,
    path: PathName,
    *,
    begin: str | int | None = None,
    end: str | int | None = None,
    range_name: str | None = None,
    max_size: str | int | None = None,
    dependencies: bool | None = None,
    progress: Progress = no_progress,
    source: str | None = None,
) -> Export:
    """Write `path`, which ends in .json or .pftrace, and in .gz after that for compression.

    `begin` and `end` are times such as "20ms" since the trace's start, or database times. `max_size` is
    bytes, or a text such as "200MB". `dependencies` draws wait arrows and the critical path; by default
    small traces get them. With `source`, the trace as the user names it, a warning comes before a JSON file
    that no browser loads.
    """
    path = Path(path)
    form, limit = timeline_format(path), None if max_size is None else parse_size(max_size)
    with Database(database_path) as database, whole_output(path) as staged:
        rows = database.scalar(f"SELECT {_ROWS}")
        is_small = rows <= MAX_ROWS_FOR_DEPENDENCIES and not _has_many_processes(database)
        selection = select(database, begin, end, range_name)
        if source and form.startswith("json") and (limit is None or limit > browser.BROWSER_JSON_BYTES):
            cuts = {"--from": begin, "--to": end, "--range": range_name}
            options = [f"{flag}={value}" for flag, value in cuts.items() if value is not None]
            warn_if_too_big(database, path, source, selection, options)
        contents = Contents(
            database,
            selection,
            is_small if dependencies is None else dependencies,
            StackStyle.of(form, limit),
        )
        with closing(contents.slices()) as batches, closing(produced_ahead(batches, SEVERAL)) as ahead:
            slices = _with_progress(ahead, rows, progress)
            drawing = Drawing(
                contents.facts(), contents.layout.tracks, slices, contents.arrows(), contents.counters
            )
            written, merged = write_file(staged, form, drawing, give_up_above=limit), None
        if limit is not None and written.bytes > limit:
            written, merged = write_merged(staged, form, contents, limit, written)
    notes = [*filter(None, [contents.incomplete]), *_notes(form, written, contents, merged)]
    if dependencies is None and not is_small:
        notes.append("so large a trace gets wait arrows and a critical path only with --dependencies")
    counts = written.bytes, written.slices, written.arrows, contents.corrected
    return Export(path, *counts, merged, notes, _window(selection, written))


def _has_many_processes(database: Database) -> bool:
    return bool(database.scalar("SELECT count(DISTINCT process_id) FROM op") > MAX_PROCESSES_FOR_DEPENDENCIES)


def _window(selection: RowSelection, written: Written) -> tuple[int, int] | None:
    """Perfetto does not zoom to a span that reaches beyond its slices."""
    first, last = written.first_ns, written.last_ns
    if selection.from_ns is not None:
        first = max(first, selection.from_ns - selection.start_ns)
    if selection.to_ns is not None:
        last = min(last, selection.to_ns - selection.start_ns)
    return (first, last) if first < last and (first, last) != (written.first_ns, written.last_ns) else None


def _with_progress(batches: Iterator[Slices], total: int, progress: Progress) -> Iterator[Slices]:
    done = 0
    for slices in batches:
        yield slices
        done += len(slices)
        progress("writing the timeline", min(done / max(total, 1), 1))


def _notes(form: str, written: Written, contents: Contents, merged: Merged | None) -> Iterator[str]:
    if contents.corrected:
        yield (
            f"shifted or clamped {counted(contents.corrected, 'slice')} with impossible times; "
            "the recorded ones are in the args"
        )
    if merged and merged.slices:
        yield (
            f"to fit the size, merged {counted(merged.slices, 'slice')} shorter than "
            f"{duration(merged.shorter_than_ns)} into {counted(merged.summaries, 'summary', 'summaries')} "
            "without arrows; --from and --to show a part in full"
        )
    elif merged:
        yield "to fit the size, thinned the counter tracks"
    if contents.left_stacks_out:
        yield "to keep the JSON small, later slices have only their caller; in a .pftrace each has its stack"
    if not written.slices:
        yield "the timeline is empty: no event with times is in the selection"
    if form.startswith("json") and written.last_ns >= _EXACT_JSON_NS:
        yield "events are over 100 days apart, which JSON cannot hold exactly; export a .pftrace"
