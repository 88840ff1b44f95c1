"""Replays and shards of real runs, and what the other commands make of them."""

import json
from pathlib import Path

import pytest

import rocprof_py
from rocprof_py.reports.registry import REPORTS
from tests.support.contents import assert_same_contents, rows
from tests.support.what_if_runs import trace_scenario

OPS = "SELECT id, api_id FROM op"


@pytest.fixture(scope="module")
def busy_run(runtime, profile):
    """Four threads on two GPUs, with copies, memsets, counters and HSA calls."""
    options = "--concurrent", "--sys-trace"
    return profile(runtime, *options, runtime.program("work"), "threads", ROCPROF_PY_VIRTUAL_GPUS=2).database


@pytest.fixture(scope="module")
def diamond(system_runtime, tmp_path_factory):
    return trace_scenario(system_runtime, "diamond", tmp_path_factory.mktemp("diamond"))


def test_as_traced_gives_every_recorded_time(cli, busy_run):
    outcome = cli("schedule", busy_run, "--as-traced", "-o", "same")
    assert outcome.status == 0 and "exactly as recorded" in outcome.out
    assert_same_contents("same.db", busy_run, but=("meta", "diagnostics"))
    assert ("predicted", "scheduled as traced") in rows("same.db", "SELECT * FROM meta")


@pytest.mark.parametrize(("kind", "count"), [("queue", 4), ("stream", 4), ("gpu", 2)])
def test_shards_convert_back_to_the_run(cli, busy_run, kind, count):
    assert cli("filter", busy_run, "-o", "out", "--shard-by", kind).status == 0
    shards = list(Path("out").iterdir())
    assert sorted(row for shard in shards for row in rows(shard, OPS)) == sorted(rows(busy_run, OPS))
    # Each of the four threads launches 25 kernels on a stream of its own.
    counted = (
        "SELECT count(*) FROM kernels JOIN counters ON kernel_id = kernels.id AND counters.name = 'SQ_WAVES'"
    )
    assert [found for shard in shards if (found := rows(shard, counted)[0][0])] == [100 // count] * count
    assert cli("convert", "out", "-o", "again", "--format", "db").status == 0
    assert_same_contents("again.db", busy_run)


def test_the_summary_has_the_run_time_each_queue_and_the_assumptions(cli, diamond):
    printed = cli("schedule", diamond, "--queues", "1").out
    assert "Predicted run time with 1 hardware queue" in printed and "compute units is ignored" in printed
    (queue,) = json.loads(cli("schedule", diamond, "--queues", "1", "--json").out)
    ((kernels_ns,),) = rows(diamond, "SELECT sum(duration_ns) FROM kernels")
    assert (queue["streams"], queue["ops"], queue["busy_ns"]) == ("1,2,3,4", 9, kernels_ns)
    assert queue["predicted_run_ns"] >= queue["busy_ns"] + queue["idle_ns"]


def test_the_critical_path_is_a_report_and_a_track(cli, diamond, perfetto, timeline_format):
    # So slow a kernel is on the path whatever else the machine was doing.
    assert cli("schedule", diamond, "--speedup", "heavy=0.0001", "-o", f"slow.{timeline_format}").status == 0
    ((heavy_ns,),) = rows("slow.db", "SELECT duration_ns FROM kernels WHERE name LIKE 'heavy%'")
    first, *others = json.loads(cli("stats", "slow.db", "--report", "critical-path", "--json").out)
    assert (first["name"], first["total_ns"]) == ("heavy_vgpu_sleep(unsigned long)", heavy_ns)

    perfetto.assert_equals_database(Path(f"slow.{timeline_format}"), "slow.db")
    steps = perfetto.slices("critical_path")
    assert sum(step.duration for step in steps) == sum(row["total_ns"] for row in [first, *others])
    assert perfetto.args(max(steps, key=lambda step: step.duration))["step"] == first["name"]


def test_every_command_reads_predictions_and_shards(cli, diamond, perfetto):
    formats = "--format", "json,pftrace,csv,parquet"
    assert cli("schedule", diamond, "--queues", "2", "-o", "predicted", *formats).status == 0
    assert (
        cli("filter", "predicted.db", "-o", "out", "--shard-by", "queue", "--shards", 3, *formats).status == 0
    )
    # The first shard has the host's own calls, the second only work, and the third nothing.
    for base in "predicted", "out/queue.0", "out/queue.1", "out/queue.2":
        path = f"{base}.db"
        for suffix in "json", "pftrace":
            perfetto.assert_equals_database(Path(f"{base}.{suffix}"), path)
        with rocprof_py.load(f"{base}.parquet") as dataset:
            assert len(dataset.kernels) == len(rows(path, "SELECT id FROM kernels"))
        commands = [["stats", "--report", report] for report in REPORTS]
        commands += [["stats"], ["analyze", "--html", "page.html"], ["check"], ["diff", diamond]]
        for command in [*commands, ["schedule", "--queues", "1"]]:
            outcome = cli(*command, path)
            assert outcome.status == 0, (command, path, outcome)
            assert "Predicted, not measured" in outcome.out + outcome.err, (command, path)
