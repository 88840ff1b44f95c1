"""The DataFrames of a Trace, from a database and from its Parquet export alike."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import rocprof_py
from rocprof_py.model.batches import OpKind
from tests.support.traces import build_trace, call, op

T = 2**60 + 1  # No double holds this.
VIEWS = [
    "api",
    "host_ops",
    "kernels",
    "memcopies",
    "memsets",
    "barriers",
    "allocations",
    "markers",
    "counters",
]


def counted(op_id, name, value, number=0, shared=0):
    return {"op_id": op_id, "name": name, "value": value, "pass": number, "shared": shared}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return build_trace(
        tmp_path_factory.mktemp("frames") / "t.db",
        calls=[
            call("hipLaunchKernel", T, T + 10, 1, "stream=0"),
            call("hipLaunchKernel", T + 20, T + 50, 2, "stream=0x10"),
            call("hipMemcpy", T + 60, T + 900, 3, "dst=0x10, src=0x20, sizeBytes=64, kind=1"),
            call("hsa_init", T + 70, None, None, None, pid=200),
        ],
        ops=[
            op("zeta", T + 100, T + 300, 1),
            op("Alpha's", T + 40, T + 45, 2),
            op("untimed", None, None),
            op("copy", T + 400, T + 800, 3, OpKind.COPY),
        ],
        host_ops=[{"name": "aten::mm", "category": "cpu_op", "tid": 1, "begin_ns": T, "end_ns": T + 55}],
        counters=[
            counted(1, "SQ_WAVES", 9, number=1),
            counted(1, "SQ_WAVES", 4),
            counted(2, "SQ_WAVES", 8, shared=1),
            counted(2, "L2CacheHit", 12.5),
        ],
    )


@pytest.fixture(scope="module", params=["database", "parquet"])
def trace(request, stored):
    if request.param == "database":
        return stored
    return rocprof_py.load(stored.export(stored.path.with_suffix(".parquet")).path)


def values(series):
    return [None if pd.isna(value) else value for value in series.astype(object)]


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_has_what_sqlite_gives(stored, trace, view):
    with closing(sqlite3.connect(stored.path)) as connection:
        cursor = connection.execute(f"SELECT * FROM {view}")
        rows = cursor.fetchall()
    frame = getattr(trace, view)
    for position, (name, *_) in enumerate(cursor.description):
        assert values(frame[name]) == [row[position] for row in rows], name


def test_integers_stay_exact_beside_nulls_and_names_are_sorted_categories(trace):
    assert (trace.api.end_ns.dtype, trace.api.end_ns[0]) == ("Int64", T + 10)
    assert trace.api.begin_ns.dtype == np.int64
    assert list(trace.api.name.cat.categories) == ["hipLaunchKernel", "hipMemcpy", "hsa_init"]
    assert list(trace.kernels.sort_values("name").name) == ["Alpha's", "untimed", "zeta"]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"name": "Alpha's"}, ["Alpha's"]),
        ({"name": "x' OR 1 --"}, []),
        ({"name": ["zeta", "untimed", "other"]}, ["zeta", "untimed"]),
        ({"name": []}, []),
        ({"name": re.compile("^a|ta$", re.IGNORECASE)}, ["zeta", "Alpha's"]),
        ({"api_id": None}, ["untimed"]),
        ({"api_id": pd.array([2, pd.NA])}, ["Alpha's", "untimed"]),
        ({"begin_ns": np.int64(T + 100)}, ["zeta"]),
        ({"duration_ns": slice(5, 200)}, ["Alpha's"]),
        ({"duration_ns": slice(6, None)}, ["zeta"]),
        ({"duration_ns": slice(None), "id": range(2, 9)}, ["Alpha's"]),
    ],
)
def test_filters(trace, filters, names):
    assert list(trace.frame("kernels", ["name"], **filters).name) == names


def test_a_filter_is_applied_by_sqlite(stored, monkeypatch):
    fetch, fetched = stored.database.table, []
    monkeypatch.setattr(stored.database, "table", lambda *query: fetched.append(fetch(*query)) or fetched[-1])
    stored.frame("api", ["duration_ns"], name="hipMemcpy")
    assert fetched[-1].to_pydict() == {"duration_ns": [840]}


def test_each_counter_is_a_column_of_kernels(trace):
    assert trace.kernels.SQ_WAVES.dtype == "Int64"
    assert values(trace.kernels.SQ_WAVES) == [4, 8, None]
    assert values(trace.kernels.L2CacheHit) == [None, 12.5, None]
    assert values(trace.kernels.counters_shared) == [0, 1, None]
    assert trace.frame("kernels", ["SQ_WAVES", "name"], id=2).to_dict("records") == [
        {"SQ_WAVES": 8, "name": "Alpha's"}
    ]
    assert trace.frame("kernels", ["SQ_WAVES"], name="other").empty


def test_launch_queue_and_run_time(trace):
    times = trace.launches[["name", "launch_ns", "queue_ns", "run_ns"]]
    assert [values(row) for _, row in times.iterrows()] == [
        ["zeta", 10, 90, 200],
        ["Alpha's", 30, 0, 5],  # It began before its call returned.
        ["untimed", None, None, None],
    ]


def test_reports_and_findings_are_frames(trace):
    report = trace.report("kernel-totals").set_index("name")
    assert values(report.total_ns[["zeta", "untimed"]]) == [200, None]
    assert "without usable times" in trace.report("kernel-totals").attrs["notes"][0]
    assert "time_at_stake_ns" in trace.analyze()


@pytest.mark.parametrize(
    ("view", "options", "message"),
    [
        ("kernel", {}, "no view 'kernel'; the nearest: kernels"),
        ("api", {"columns": ["duration"]}, "the nearest: duration_ns"),
        ("kernels", {"columns": ["SQ_WAVE"]}, "the nearest: SQ_WAVES"),
        ("api", {"nmae": "x"}, "the nearest: name"),
        ("api", {"tid": print}, "cannot filter tid"),
        ("api", {"tid": slice(1, 9, 2)}, "has a step"),
    ],
)
def test_mistakes_are_named(trace, view, options, message):
    with pytest.raises(rocprof_py.UsageError, match=message):
        trace.frame(view, **options)


def test_pandas_reads_the_parquet_export(stored, cli):
    assert cli("export", stored.path, "-o", "out.parquet").status == 0
    copies = pd.read_parquet("out.parquet/memcopies", columns=["bytes", "begin_ns"])
    assert copies.to_dict("records") == [{"bytes": 64, "begin_ns": T + 400}]


def test_a_trace_outlives_a_change_of_folder(stored, monkeypatch, tmp_path):
    monkeypatch.chdir(stored.path.parent)
    trace = rocprof_py.load("t.db")
    monkeypatch.chdir(tmp_path)
    assert trace.report("api")["count"].sum() == 4
    assert trace.export("t.json").arrows >= 3


def test_frames_and_reports_stay_those_of_the_run_that_was_loaded(tmp_path):
    trace = build_trace(tmp_path / "t.db", calls=[call("first", 1, 2)])
    build_trace(tmp_path / "next.db", calls=[call("second", 1, 2)] * 5000).path.replace(trace.path)
    assert list(trace.api.name) == list(trace.report("api").name) == ["first"]


def test_a_metric_named_like_a_column_keeps_both(tmp_path):
    trace = build_trace(tmp_path / "t.db", ops=[op("zeta", T, T + 1)], counters=[counted(1, "name", 5)])

    assert trace.kernels[["name", "name_counter"]].to_numpy().tolist() == [["zeta", 5]]
