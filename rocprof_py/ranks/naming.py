"""Ranks in the names of files and folders, for formats that record none."""

import re

_RANK = re.compile(r"(?<![a-z])rank[_.=-]?(\d{1,9})(?!\d)", re.IGNORECASE)


def rank_in(path: str) -> int | None:
    """Such as 3 for out/rank3/results.txt."""
    ranks = _RANK.findall(path)
    return int(ranks[-1]) if ranks else None


def job_of(path: str) -> str | None:
    """What the paths of all ranks of a job have in common."""
    found = list(_RANK.finditer(path))
    return path[: found[-1].start(1)] if found else None
