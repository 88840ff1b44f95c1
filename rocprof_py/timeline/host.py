"""The slices of host threads: ranges, a framework's operators and API calls, nested on one track."""

import numpy as np
import pyarrow as pa

from rocprof_py.analysis.selection import RowSelection
from rocprof_py.base.arrays import numbered
from rocprof_py.base.columns import UNKNOWN, Mask, encoded, only_where, to_arrow, to_numpy, whole, with_texts
from rocprof_py.store.database import Database
from rocprof_py.timeline import keys
from rocprof_py.timeline.layout import TrackLayout
from rocprof_py.timeline.model import Slices
from rocprof_py.timeline.ordering import SliceQuery
from rocprof_py.timeline.reading import names, texts_of

# The moments at which some waiting calls return; see dependencies.py.
RETURNS_TABLE = "CREATE TEMP TABLE returns (id INTEGER PRIMARY KEY, begin_ns INTEGER, end_ns AS (begin_ns))"
_RANGE, _WAIT = -1, -2  # In place of the id of a string.
_OWN_CATEGORIES = {_RANGE: "range", _WAIT: "wait", UNKNOWN: "host"}


def host_sources(
    selection: RowSelection, open_range_end: int, with_stacks: bool, with_launches: bool = True
) -> list[SliceQuery]:
    def source(table: str, kind: int, condition: str, end: str, category: object, details: str) -> SliceQuery:
        begin = selection.drawn_begin(table)
        owner = "call" if kind == keys.RETURN else table
        join = "CROSS JOIN api_call AS call ON call.id = returns.id" if kind == keys.RETURN else ""
        if with_stacks:
            details += f", {'stack_id' if kind == keys.CALL else 'NULL'} AS stack_id"
        sql = f"""
            SELECT {begin} - {selection.start_ns} AS begin, {end} - {table}.begin_ns AS length,
                {keys.KINDS} * {table}.id + {kind} AS key, {table}.begin_ns, {owner}.process_id, {owner}.tid,
                {owner}.name_id, {category} AS category_id, {details}
            FROM {table} {join} WHERE {condition}"""
        return SliceQuery(table, sql)

    range_end, end = f"ifnull(end_ns, {open_range_end})", "ifnull(end_ns, begin_ns)"
    not_a_call = "NULL AS correlation_id, NULL AS result, NULL AS common_args_id"
    never_closed = f"{not_a_call}, iif(end_ns IS NULL, 'never closed', NULL) AS args"
    return [
        source(
            "marker", keys.RANGE, selection.has_host_row("marker", range_end), range_end, _RANGE, never_closed
        ),
        source(
            "host_op",
            keys.OPERATOR,
            selection.has_host_row("host_op", end),
            end,
            "category_id",
            f"{not_a_call}, args",
        ),
        source(
            "api_call",
            keys.CALL,
            selection.has_call("api_call") if with_launches else selection.has_host_row("api_call", end),
            end,
            "domain_id",
            "correlation_id, result, common_args_id, args",
        ),
        source("returns", keys.RETURN, "1", "returns.begin_ns", _WAIT, f"{not_a_call}, NULL AS args"),
    ]


def host_slices(database: Database, layout: TrackLayout, start_ns: int, rows: pa.Table) -> tuple[Slices, int]:
    """The slices of a batch of `host_sources`, and how many are not drawn as they were recorded."""
    key, begin, length = to_numpy(rows["key"]), to_numpy(rows["begin"]), to_numpy(rows["length"])
    recorded_begin = to_numpy(rows["begin_ns"])
    corrected = (begin != recorded_begin - start_ns) | (length < 0)
    kinds, ids = keys.split(key)
    slices = Slices(
        track=layout.indices(layout.thread, to_numpy(rows["process_id"]), to_numpy(rows["tid"])),
        begin=begin,
        end=np.where(corrected, begin, begin + length),
        name=_names(database, rows, kinds == keys.RETURN),
        category=_categories(database, rows),
        key=key,
        args={
            "api_id": only_where(kinds == keys.CALL, ids),
            "correlation_id": whole(rows["correlation_id"]),
            "result": to_arrow(to_numpy(rows["result"], 0), null=0),
            "args": _arguments(database, rows),
            "recorded_begin_ns": only_where(corrected, recorded_begin),
            "recorded_end_ns": only_where(corrected, recorded_begin + length),
        },
    )
    return slices, int(corrected.sum())


def _arguments(database: Database, rows: pa.Table) -> pa.Array:
    own, common = whole(rows["args"]), rows["common_args_id"]
    if common.null_count == len(rows):
        return own
    has_own = np.flatnonzero(to_numpy(own.is_valid()))
    return with_texts(names(database, to_numpy(common), optional=True), has_own, own.drop_null())


def _names(database: Database, rows: pa.Table, is_return: Mask) -> pa.Array:
    found = names(database, to_numpy(rows["name_id"]))
    returns = np.flatnonzero(is_return)
    return with_texts(
        found, returns, [f"{name} returns" for name in found.take(to_arrow(returns)).to_pylist()]
    )


def _categories(database: Database, rows: pa.Table) -> pa.Array:
    ids, entries = numbered(to_numpy(rows["category_id"]))
    stored = zip(ids.tolist(), texts_of(database, ids).to_pylist(), strict=True)
    return encoded(entries, [_OWN_CATEGORIES.get(string_id, text) for string_id, text in stored])
