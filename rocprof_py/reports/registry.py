"""The reports behind `stats --report NAME`. Each is a function from a database to a `Table`."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from rocprof_py.errors import UsageError

if TYPE_CHECKING:
    from rocprof_py.reports.table import Table


class Report(NamedTuple):
    #: `module:function` within this package, imported only when the report is asked for.
    target: str
    summary: str


REPORTS: dict[str, Report] = {
    # Reports on one run.
    # Reports on counters and schedules.
    # Reports across ranks.
}


def find_report(name: str) -> Callable[[Any], Table]:
    if name not in REPORTS:
        raise UsageError(f"there is no report named {name!r}; choose from {', '.join(REPORTS)}")
    module, function = REPORTS[name].target.split(":")
    build: Callable[[Any], Table] = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    return build
