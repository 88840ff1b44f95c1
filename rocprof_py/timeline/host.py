"""The slices of host threads: ranges, a framework's operators and API calls, nested on one track."""

import numpy as np
import pyarrow as pa

from rocprof_py.model.columns import UNKNOWN, to_arrow
from rocprof_py.store.database import Database
from rocprof_py.timeline import arrows
from rocprof_py.timeline.columns import (
    encoded,
    numbered,
    only_where,
    with_texts,
)
from rocprof_py.timeline.layout import Layout
from rocprof_py.timeline.model import Mask, Slices
from rocprof_py.timeline.reading import array, integers, names, texts_of
from rocprof_py.timeline.selection import Selection

# The calls that have a slice for the moment at which they return; see dependencies.py.
RETURNS_TABLE = "CREATE TEMP TABLE returns (api_id INTEGER PRIMARY KEY, time_ns INTEGER)"
_OWN_CATEGORIES = {-1: "range", -2: "wait", UNKNOWN: "host"}


def host_query(selection: Selection, open_range_end: int) -> str:
    """Rows by time. Of two with equal times, the outer kind comes first."""
    start, kinds = selection.start_ns, arrows.KEY_KINDS
    range_end = f"ifnull(event.end_ns, {open_range_end})"
    end = "ifnull(event.end_ns, event.begin_ns)"
    place = "event.process_id, event.tid, event.name_id"
    return f"""
        SELECT event.begin_ns, {range_end} AS end_ns, {kinds} * id + {arrows.OTHER} AS key, {place},
            -1 AS category_id, NULL AS correlation_id, NULL AS stream, NULL AS result,
            iif(event.end_ns IS NULL, 'never closed', NULL) AS args,
            {selection.drawn_begin("event")} - {start} AS begin
        FROM marker AS event WHERE {selection.has_host_row("event", range_end)}
        UNION ALL
        SELECT event.begin_ns, {end}, {kinds} * id + {arrows.OTHER}, {place}, category_id,
            NULL, NULL, NULL, args, {selection.drawn_begin("event")} - {start}
        FROM host_op AS event WHERE {selection.has_host_row("event", end)}
        UNION ALL
        SELECT time_ns, time_ns, {kinds} * id + {arrows.RETURN}, {place}, -2, NULL, NULL, NULL, NULL,
            time_ns - {start}
        FROM returns CROSS JOIN api_call AS event ON event.id = returns.api_id
        UNION ALL
        SELECT event.begin_ns, {end}, {kinds} * id + {arrows.CALL}, {place}, domain_id, correlation_id,
            stream, nullif(result, 0), args, {selection.drawn_begin("event")} - {start}
        FROM api_call AS event WHERE {selection.has_call("event")}
        ORDER BY begin, end_ns DESC"""


def host_slices(database: Database, layout: Layout, start_ns: int, rows: pa.Table) -> tuple[Slices, int]:
    """The slices of a batch of `host_query`, and how many are not drawn as they were recorded."""
    key, begin = integers(rows, "key"), integers(rows, "begin")
    recorded_begin, recorded_end = integers(rows, "begin_ns"), integers(rows, "end_ns")
    end = np.maximum(begin, recorded_end - start_ns)
    corrected = (begin != recorded_begin - start_ns) | (end != recorded_end - start_ns)
    kinds = key & (arrows.KEY_KINDS - 1)
    slices = Slices(
        track=layout.indices(layout.thread, integers(rows, "process_id"), integers(rows, "tid")),
        begin=begin,
        end=end,
        name=_names(database, rows, kinds == arrows.RETURN),
        category=_categories(database, rows),
        key=key,
        args={
            "api_id": only_where(kinds == arrows.CALL, key // arrows.KEY_KINDS),
            **{name: array(rows, name) for name in ("correlation_id", "stream", "result", "args")},
            "recorded_begin_ns": only_where(corrected, recorded_begin),
            "recorded_end_ns": only_where(corrected, recorded_end),
        },
    )
    return slices, int(corrected.sum())


def _names(database: Database, rows: pa.Table, is_return: Mask) -> pa.Array:
    found = names(database, integers(rows, "name_id"))
    returns = np.flatnonzero(is_return)
    return with_texts(
        found, returns, [f"{name} returns" for name in found.take(to_arrow(returns)).to_pylist()]
    )


def _categories(database: Database, rows: pa.Table) -> pa.Array:
    ids, entries = numbered(integers(rows, "category_id"))
    stored = zip(ids.tolist(), texts_of(database, ids).to_pylist(), strict=True)
    return encoded(entries, [_OWN_CATEGORIES.get(string_id, text) for string_id, text in stored])
