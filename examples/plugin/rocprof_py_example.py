"""A reader, an exporter and an advice rule. pyproject.toml registers them."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from rocprof_py import Trace
from rocprof_py.model.batches import OpKind
from rocprof_py.model.sink import Sink
from rocprof_py.readers.base import Reader, Run
from rocprof_py.readers.source import Source
from rocprof_py.reports.advice import Activity, Finding, Stake

_RECORD = re.compile(rb"(\d{1,18}) (\d{1,18}) (.+?)\s*")
_LINES_IN_A_BATCH = 100_000


class TimerLogReader(Reader):
    """The log of a program that times its own kernels, such as timers.log."""

    name = "timer-log"

    def recognises(self, source: Source) -> bool:
        return source.text_head.startswith(b"# gpu timers")

    def read(self, run: Run, sink: Sink) -> None:
        (source,) = run.sources
        process_id = sink.process(None)
        records = _records(source, sink)
        while batch := list(islice(records, _LINES_IN_A_BATCH)):
            columns = dict(zip(("begin_ns", "end_ns", "name"), zip(*batch, strict=True), strict=True))
            sink.add_ops({**columns, "process_id": process_id, "kind": OpKind.KERNEL, "gpu": 0})


def _records(source: Source, sink: Sink) -> Iterator[tuple[int, int, bytes]]:
    with source.open_text(sink) as file:
        for number, line in enumerate(file, start=1):
            if found := _RECORD.fullmatch(line):
                yield int(found[1]), int(found[1]) + int(found[2]), found[3]
            elif line.strip() and not line.startswith(b"#"):
                sink.diagnostics.add("bad_record", "warning", "not a timer", source=source, line=number)


def write_folded(trace: Trace, base: Path) -> list[Path]:
    """Kernel time as folded stacks, which flame graph tools read."""
    totals = trace.query("SELECT gpu, name, sum(duration_ns) AS ns FROM kernels GROUP BY 1, 2 HAVING ns > 0")
    path = base.with_name(f"{base.name}.folded")
    path.write_text("".join(f"GPU {row.gpu};{row.name} {row.ns}\n" for row in totals.itertuples()))
    return [path]


def slow_first_run(activity: Activity) -> Iterator[Finding]:
    kernels = activity.ops[activity.ops.of_kind(OpKind.KERNEL)]
    for name_id in np.unique(kernels.name_id):
        runs = kernels[kernels.name_id == name_id]
        first, later = runs[:1], runs[1:]
        if len(later) and first.duration_ns[0] > 3 * (usual_ns := int(np.median(later.duration_ns))):
            yield Finding(
                rule="slow-first-run",
                title=f"The first run of {activity.strings.text(name_id)} is slow",
                stake=Stake.of(first, first.duration_ns - usual_ns),
                evidence=f"It took {first.duration_ns[0]:,} ns, and later ones about {usual_ns:,} ns.",
                advice="Run the kernel once before the part that you measure.",
            )
