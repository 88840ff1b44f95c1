"""Reads raw text files and captured output."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from rocprof_py.base.arrays import rows_by_value
from rocprof_py.base.read_ahead import SEVERAL, produced_ahead
from rocprof_py.model.diagnostics import Diagnostics
from rocprof_py.model.sink import Sink
from rocprof_py.readers.rocprof import dispatches, layout
from rocprof_py.readers.rocprof.blocks import read_blocks, tidy_and_scan
from rocprof_py.readers.rocprof.cut_lines import CutLines
from rocprof_py.readers.rocprof.damage import DamageReport, LostCall
from rocprof_py.readers.rocprof.scan import ABSENT, DOMAINS, Rejection, TextRecords
from rocprof_py.readers.rocprof.survey import RunForm, Survey
from rocprof_py.readers.source import HEAD_BYTES, Source

_SEARCHED_BYTES = 4 << 20


@dataclass(frozen=True)
class ScannedBlock:
    source: str
    records: TextRecords
    lost_calls: list[LostCall]


def survey(source: Source) -> Survey | None:
    block = _scan_start(source.text_head, HEAD_BYTES)
    if not block.kinds and len(source.text_head) == HEAD_BYTES and b"\0" not in source.text_head:
        # An application may print much before its first record.
        with source.open_text() as content:
            block = _scan_start(content.read(_SEARCHED_BYTES), _SEARCHED_BYTES)
    has_banner = bool((block.skipped["reason"] == Rejection.BANNER).any())
    is_named = layout.has_trace_name(source)
    if not (block.kinds or has_banner or is_named):
        return None
    is_capture = not is_named and (has_banner or len(block.kinds) > 1)
    times = (
        block.calls["begin"],
        block.ops["begin"],
        block.async_copies["begin"],
        block.roctx_events["time"],
    )
    return Survey(
        source,
        RunForm.CAPTURE if is_capture else RunForm.RECORDS,
        frozenset(block.kinds),
        frozenset(np.concatenate(times).tolist()) - {0},
        dispatches.from_scan(block, str(source)) if len(block.dispatches) else None,
        int(block.calls["pid"][0]) if len(block.calls) else None,
    )


def _scan_start(text: bytes, full_length: int) -> TextRecords:
    if len(text) == full_length:
        text = text[: max(text.rfind(b"\n"), text.rfind(b"\r")) + 1]
    return tidy_and_scan(text if b"\n" in text else text.replace(b"\r", b"\n"))[1]


class TextFiles:
    """Gives the sound records of the files of one pass, each once."""

    def __init__(self, one_pass: layout.Pass, sink: Sink) -> None:
        self._pass, self._sink = one_pass, sink
        self._cut_lines = CutLines()
        self._delivered: set[tuple[str, int]] = set()  # kinds of record and pids
        self._first_pid = next((file.first_pid for file in one_pass.files if file.first_pid), None)

    def blocks(self) -> Iterator[ScannedBlock]:
        for file in self._pass.files:
            yield from self._read(file, self._sink.diagnostics, repeated=set())
        repeated = set(self._delivered)
        for file in self._pass.repeats:
            yield from self._read(file, Diagnostics(), repeated)

    def _read(
        self, file: Survey, diagnostics: Diagnostics, repeated: set[tuple[str, int]]
    ) -> Iterator[ScannedBlock]:
        name, first_line, kinds = str(file.source), 1, set(file.kinds)
        with (
            file.source.open_text(self._sink) as content,
            closing(produced_ahead(map(tidy_and_scan, read_blocks(content, name)), SEVERAL)) as scanned,
        ):
            for text, block in scanned:
                block.number_lines_from(first_line)
                kinds |= block.kinds
                open_line = None if text.endswith(b"\n") else first_line + block.lines - 1
                damage = DamageReport(diagnostics, name, text, first_line)
                damage.add_skipped(block, file.form == RunForm.CAPTURE or len(kinds) > 1, open_line)
                for line in self._cut_lines.remove(block, open_line, text[-1:]):
                    damage.add_damaged(line)
                self._fill_pids(block, file.source)
                self._drop_repeats(block, repeated)
                first_line += block.lines
                yield ScannedBlock(name, block, damage.lost_calls)

    def _fill_pids(self, block: TextRecords, source: Source) -> None:
        """ROCm 3.5 left the pid out of ops and copies."""
        if self._first_pid is None and len(block.calls):
            self._first_pid = int(block.calls["pid"][0])
        pid = layout.pid_in_name(source) or self._first_pid or ABSENT
        for work in (block.ops, block.async_copies):
            work["pid"][work["pid"] == ABSENT] = pid

    def _drop_repeats(self, block: TextRecords, repeated: set[tuple[str, int]]) -> None:
        if not self._pass.repeats:
            return
        for table in ("calls", "ops", "async_copies", "roctx_events", "dispatches"):
            rows = getattr(block, table)
            pids = dispatches.from_scan(block, "").column("pid") if table == "dispatches" else rows["pid"]
            unwanted = np.zeros(len(rows), np.bool_)
            for pid, own in rows_by_value(pids):
                key = (DOMAINS[rows["domain"][own[0]]] if table == "calls" else table, pid)
                unwanted[own] = key in repeated
                self._delivered.add(key)
            block.drop(table, unwanted)
