"""Chooses what to read of a process's spool for a stretch of time, without reading the rest."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rocprof_py.base.columns import FOREVER, Integers, Mask
from rocprof_py.model.batches import MarkerOperation
from rocprof_py.readers.spool.chunks import Headers, SpoolChunk
from rocprof_py.readers.spool.file import RecordsByKind, SpoolFile
from rocprof_py.readers.spool.layout import HOST_KINDS, WORK_KINDS, RecordKind
from rocprof_py.readers.spool.records import Records

_NOTHING = np.empty(0, np.int64)
_CLOSINGS = (MarkerOperation.POP, MarkerOperation.STOP)
# The words of a standing range before its name.
_END_WORD, _THREAD_WORD, _WORDS_BEFORE_NAME = 0, 1, 3
_CHUNKS_AT_EACH_END = 4
RECORDING_NS = 50_000_000


@dataclass(frozen=True)
class Window:
    """On the host's clock. What overlaps it belongs to it, as in `export` and `filter`."""

    from_ns: int = 0
    to_ns: int = FOREVER

    def shifted(self, by_ns: int) -> "Window":
        return Window(self.from_ns and self.from_ns + by_ns, min(self.to_ns + by_ns, FOREVER))

    def overlaps(self, begin_ns: Integers, end_ns: Integers) -> Mask:
        return ((end_ns > self.from_ns) | (begin_ns >= self.from_ns)) & (begin_ns <= self.to_ns)


def last_recorded_ns() -> int:
    """All that ended by this recent moment is in a running job's spool, with what goes with it."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) - RECORDING_NS


def _spans(file: SpoolFile) -> tuple[Integers, Integers]:
    """For each chunk that is still to be opened, the times between which its records lie."""
    headers = file.event_headers
    is_sealed = headers["sealed_ns"] != 0
    begin_ns = np.where(is_sealed, headers["earliest_ns"] - abs(file.gpu_clock_offset_ns), 0)
    return begin_ns, np.where(is_sealed, headers["sealed_ns"], FOREVER)


def _by_creation(headers: Headers) -> tuple[Integers, Integers]:
    """Rising times, and the last id that a call had got by each."""
    order = np.argsort(headers["created_ns"])
    return headers["created_ns"][order], np.maximum.accumulate(headers["last_correlation_id"][order])


def _work(file: SpoolFile, chunks: list[SpoolChunk] | None = None) -> Iterator[Records]:
    """On the host's clock."""
    offset = file.gpu_clock_offset_ns
    for kind in WORK_KINDS:
        for work in file.records(kind, chunks):
            yield replace(work, begin_ns=work.begin_ns + offset, end_ns=work.end_ns + offset)


def _last_id_before(file: SpoolFile, time_ns: int) -> int:
    """No call that began before this time has a higher id."""
    times, ids = _by_creation(file.event_headers)
    return int(np.append(ids, FOREVER)[times.searchsorted(time_ns)])


def span_of(file: SpoolFile) -> tuple[int, int]:
    """The first call's or marker's begin and the last record's end; (FOREVER, 0) if there is none."""
    first_rows = np.argsort(file.event_headers["created_ns"])[:_CHUNKS_AT_EACH_END]
    _, end_ns = _spans(file)
    last_rows = np.argsort(end_ns)[-int((end_ns == FOREVER).sum()) - _CHUNKS_AT_EACH_END :]
    chunks = file.peek({*first_rows.tolist(), *last_rows.tolist()})
    of_host = [records for kind in HOST_KINDS for records in file.records(kind, chunks)]
    work = list(_work(file, chunks))
    first = min((int(records.begin_ns.min()) for records in of_host or work), default=FOREVER)
    return first, max((int(records.end_ns.max()) for records in (*of_host, *work)), default=0)


def end_of_work_called_before(file: SpoolFile, time_ns: int, latest_ns: int) -> int:
    """When the work had finished whose calls may have been dropped, as far as that was by `latest_ns`."""
    last_id, window = _last_id_before(file, time_ns), Window(time_ns, latest_ns)
    chunks = file.peek(np.flatnonzero(window.overlaps(*_spans(file))).tolist())
    ends = (
        work.end_ns[(work.id > 0) & (work.id <= last_id) & (work.end_ns <= latest_ns)]
        for work in _work(file, chunks)
    )
    return max((int(each.max(initial=0)) for each in ends), default=0)


class WindowFilter:
    """As in `filter`, work in the window brings its call along, and that call the ranges around it.

    Making one opens the chunks of the file that it needs.
    """

    def __init__(self, file: SpoolFile, window: Window) -> None:
        self._file, self.window = file, window
        times, ids = _by_creation(file.event_headers)
        last_early_id = _last_id_before(file, window.from_ns)
        file.open_events(window.overlaps(*_spans(file)))
        early = (
            work.id[window.overlaps(work.begin_ns, work.end_ns) & (work.id <= last_early_id)]
            for work in _work(file)
        )
        self._early_ids = (
            np.setdiff1d(np.concatenate([_NOTHING, *early]), [0]) if window.from_ns else _NOTHING
        )
        # Each of these calls began between the making of two chunks.
        places = np.unique(ids.searchsorted(self._early_ids))
        earliest, latest = np.append(0, times)[places], np.append(times, FOREVER)[places]
        begin_ns, end_ns = _spans(file)
        file.open_events(latest.searchsorted(begin_ns) < earliest.searchsorted(end_ns, "right"))
        calls = file.records(RecordKind.CALL) if len(self._early_ids) else ()
        self._early_moments = np.sort(
            np.concatenate([_NOTHING, *(each.begin_ns[self._is_early(each.id)] for each in calls)])
        )

    @property
    def first_call_ns(self) -> int:
        return int(self._early_moments.min(initial=self.window.from_ns))

    def _is_early(self, ids: Integers) -> Mask:
        return np.isin(ids, self._early_ids)

    def has_call(self, begin_ns: Integers, end_ns: Integers, ids: Integers) -> Mask:
        return self.window.overlaps(begin_ns, end_ns) | self._is_early(ids)

    def needs(self, begin_ns: Integers, end_ns: Integers) -> Mask:
        """Whether a range, a stream or an allocation of this lifetime matters to what is kept."""
        moments = self._early_moments
        return self.window.overlaps(begin_ns, end_ns) | (
            moments.searchsorted(begin_ns) < moments.searchsorted(end_ns, "right")
        )

    def apply(self, found: RecordsByKind) -> RecordsByKind:
        """Markers from before the window are left to `earlier_markers`."""
        kept = {}
        for kind, records in found.items():
            begin_ns, end_ns = records.begin_ns, records.end_ns
            if kind == RecordKind.CALL:
                records = records.take(self.has_call(begin_ns, end_ns, records.id))
            elif kind == RecordKind.MARKER:
                records = records.take(self.window.overlaps(begin_ns, end_ns))
            elif kind in WORK_KINDS:
                offset = self._file.gpu_clock_offset_ns
                records = records.take(self.window.overlaps(begin_ns + offset, end_ns + offset))
            if len(records):
                kept[kind] = records
        return kept

    def earlier_markers(self, in_ledger: Records) -> Records:
        """The openings of the ranges that reach into the window or lie around an earlier call, and the
        closings of the latter. `in_ledger` must have been read before the events."""
        from_ns, parts = self.window.from_ns, []
        for ranges in (in_ledger, *self._file.records(RecordKind.STANDING_RANGE)) if from_ns else ():
            end_ns = np.where(ranges.word(_END_WORD) > 0, ranges.word(_END_WORD), FOREVER)
            ranges = ranges.take((ranges.begin_ns < from_ns) & self.needs(ranges.begin_ns, end_ns))
            parts.append(
                replace(ranges, tid=ranges.word(_THREAD_WORD)).after_words(_WORDS_BEFORE_NAME).compacted()
            )
        # A closing has its range's begin. The opening is in the same chunk, or else among those above.
        for events in self._file.records(RecordKind.MARKER) if from_ns else ():
            events = events.take(events.begin_ns < from_ns)
            is_closing = np.isin(events.code, _CLOSINGS)
            closes = is_closing & self.needs(events.begin_ns, events.end_ns)
            identity = events.begin_ns * 64 + events.id
            opens = ~is_closing & (events.code != MarkerOperation.MARK) & np.isin(identity, identity[closes])
            parts.append(events.take(opens | closes & (events.end_ns <= from_ns)).compacted())
        found = Records.concatenate(parts)
        _, once_each = np.unique(
            np.stack([found.end_ns, found.tid, found.code, found.id]), axis=1, return_index=True
        )
        return found.take(once_each)
