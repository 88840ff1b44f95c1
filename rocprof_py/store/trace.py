"""A stored trace, as notebooks and reports see it."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocprof_py.store.database import Parameters
from rocprof_py.store.schema import open_database

if TYPE_CHECKING:
    import pandas as pd

    from rocprof_py.timeline.export import Export


def _view(name: str) -> "cached_property[pd.DataFrame]":
    return cached_property(lambda trace: trace.query(f"SELECT * FROM {name}"))


class Trace:
    """A database of ours, opened read-only. Each view is a DataFrame that is read on first use."""

    api = _view("api")
    host_ops = _view("host_ops")
    kernels = _view("kernels")
    memcopies = _view("memcopies")
    memsets = _view("memsets")
    barriers = _view("barriers")
    allocations = _view("allocations")
    markers = _view("markers")
    counters = _view("counters")
    counter_groups = _view("counter_groups")
    diagnostics = _view("diagnostics")
    processes = _view("processes")
    agents = _view("agents")

    def __init__(self, path: "str | os.PathLike[str]") -> None:
        self.path = Path(path)
        self.source = str(path)  # what the user named; differs from `path` after a conversion on the fly
        self.database = open_database(path)

    @cached_property
    def meta(self) -> dict[str, str]:
        return dict(self.database.rows("SELECT key, value FROM meta"))

    def query(self, sql: str, parameters: Parameters = ()) -> "pd.DataFrame":
        from rocprof_py.store.frames import to_frame

        return to_frame(self.database.table(sql, parameters))

    def metric(self, expression: str, **options: Any) -> "pd.Series":
        """A metric's name or an expression, over the stored counters: a value for each kernel id.

        Options: `architecture` and `constants` where the trace does not tell them, and `definitions` files.
        """
        from rocprof_py.counters.series import metric_series

        return metric_series(self.database, expression, **options)

    def export(self, path: "str | os.PathLike[str]", **options: Any) -> "Export":
        from rocprof_py.timeline.export import export_timeline

        return export_timeline(self.path, path, **options)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
