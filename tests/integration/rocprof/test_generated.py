"""Totals against the generator's own counts."""

import pytest

import rocprof_py
from benchmarks.generate import generate
from tests.support.rocprof_text import faults


def totals(database, sql):
    """By the first column, a dictionary of the others."""
    return {record.pop("key"): record for record in database.records(sql)}


def copy_totals(database):
    columns = "direction AS key, count(*) AS count, sum(bytes) AS bytes, sum(duration_ns) AS total_ns"
    return totals(database, f"SELECT {columns} FROM memcopies GROUP BY 1")


def linked(database, *views):
    return sum(database.scalar(f"SELECT count(api_id) FROM {view}") for view in views)


@pytest.mark.parametrize("rocm", [5, 6])
@pytest.mark.parametrize(
    ("mode", "layout"), [("hip", "both"), ("sys", "pid"), ("hsa", "merged"), ("hsa", "both")]
)
def test_totals_equal_the_truth(tmp_path, rocm, mode, layout):
    truth = generate(tmp_path, calls=3000, procs=3, hard_names=True, rocm=rocm, trace=mode, layout=layout)
    database = rocprof_py.load(tmp_path).database
    assert faults(database) == []

    hip_calls = "FROM api WHERE domain = 'hip' GROUP BY name"
    assert dict(database.rows(f"SELECT name, count(*) {hip_calls}")) == truth["api_calls"]
    assert dict(database.rows(f"SELECT name, sum(duration_ns) {hip_calls}")) == truth["api_ns"]
    assert database.scalar("SELECT count(*) FROM api WHERE domain = 'hsa'") == truth["lines"].get(
        "hsa_api_trace", 0
    )
    kinds = dict(database.rows("SELECT kind, count(*) FROM markers GROUP BY kind"))
    assert {
        "marks": kinds["mark"],
        "push_pop_ranges": kinds["push"],
        "start_stop_ranges": kinds["start"],
    } == truth["roctx"]

    own_kernels = "FROM kernels WHERE name NOT LIKE '%rocclr%' GROUP BY 1"
    columns = "name AS key, count(*) AS calls, sum(duration_ns) AS total_ns"
    assert totals(database, f"SELECT {columns} {own_kernels}") == truth["kernels"]
    assert (
        dict(database.rows(f"SELECT CAST(gpu AS TEXT), count(*) {own_kernels}")) == truth["kernels_per_gpu"]
    )
    (check_hsa_work if mode == "hsa" else check_hip_work)(database, truth)


def check_hip_work(database, truth):
    assert copy_totals(database) == truth["copies"]
    memsets = "SELECT count(*) AS count, sum(bytes) AS bytes, sum(duration_ns) AS total_ns FROM memsets"
    assert database.records(memsets) == [truth["memsets"]]
    modes = "SELECT CASE is_async WHEN 1 THEN 'async' ELSE 'sync' END, count(*) FROM memcopies GROUP BY 1"
    assert dict(database.rows(modes)) == truth["copy_modes"]
    assert linked(database, "kernels", "memcopies", "memsets") == truth["flows"]["api_to_op"]
    assert linked(database, "barriers") == truth["flows"]["api_to_barrier"]


def check_hsa_work(database, truth):
    assert copy_totals(database) == truth["hsa_copies"]
    assert linked(database, "memcopies") == truth["flows"]["hsa_api_to_copy"]
    assert linked(database, "kernels") == truth["flows"]["dispatch_to_kernel"]
    assert database.scalar("SELECT count(*) FROM kernels WHERE stream IS NULL") == 0


@pytest.mark.parametrize("mode", ["sys", "hsa"])
def test_timeline_has_every_slice_and_arrow(tmp_path, perfetto, mode):
    truth = generate(tmp_path / "run", calls=600, procs=2, hard_names=True, trace=mode)
    rocprof_py.convert(tmp_path / "run", tmp_path / "out", formats="json")
    arrows = perfetto.assert_equals_database(tmp_path / "out.json", tmp_path / "out.db").launch_arrows()
    assert len(arrows) == sum(truth["flows"].values()) - truth["flows"].get("api_to_barrier", 0)
