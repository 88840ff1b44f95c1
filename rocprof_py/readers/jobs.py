"""Tells the processes of one job from repeated runs, for formats that do not say which they are."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from rocprof_py.readers.base import Run

Span: TypeAlias = tuple[int, int]

_RANK = re.compile(r"(?i)(?<![a-z])rank[_-]?(\d{1,9})")
_PARTS_SEARCHED = 3


def rank_in_path(path: Path) -> int | None:
    """From a name such as rank_3/out_results.db, which `-d rank_%rank%` gives."""
    found = _RANK.findall("/".join(path.parts[-_PARTS_SEARCHED:]))
    return int(found[-1]) if found else None


def with_jobs(runs: Iterable[tuple[Run, Span | None]]) -> list[Run]:
    """Runs are one job if their paths name ranks, or if they lie in one folder and overlap in time."""
    done = []
    by_folder: dict[Path, list[tuple[Span, Run]]] = defaultdict(list)
    for run, span in runs:
        path = run.sources[0].path
        if run.job is None and rank_in_path(path) is not None:
            done.append(replace(run, job=_without_numbers(Path(run.label))))
        elif run.job is None and span is not None:
            by_folder[path.parent].append((span, run))
        else:
            done.append(run)
    for timed in by_folder.values():
        job, latest = None, None
        for (begin, end), run in sorted(timed, key=lambda item: item[0]):
            if latest is None or begin > latest:
                job, latest = run.label, end
            latest = max(latest, end)
            done.append(replace(run, job=job))
    return sorted(done, key=lambda run: run.label)


def _without_numbers(label: Path) -> str:
    """Pids differ from rank to rank, and so does all that lies below a rank's own folder."""
    text = str(label)
    rank = list(_RANK.finditer(text))
    return re.sub(r"\d+(?=[^/]*$)", "", text[: rank[-1].start()] if rank else text) + "rank*"
