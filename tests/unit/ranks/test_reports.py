import json

import pytest

import rocprof_py
from tests.support.ranks import ALL_REDUCE, Rank, write_job
from tests.support.traces import build_trace, op

MS = 1_000_000


@pytest.fixture(params=["db", "parquet"])
def report(request, cli, tmp_path):
    def rows(source, name):
        rocprof_py.convert(source, tmp_path / "whole", formats="parquet")
        outcome = cli("stats", f"whole.{request.param}", "--report", name, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return rows


@pytest.fixture
def uneven_job(tmp_path):
    ranks = [Rank(0, compute_ns=2 * MS), Rank(1, 10**12, compute_ns=7 * MS), Rank(2, compute_ns=3 * MS)]
    return write_job(tmp_path / "job", ranks, steps=10, jitter_ns=0)


def test_imbalance_is_compute_time_against_the_mean(report, uneven_job):
    rows = report(uneven_job, "ranks")

    assert [
        (row["rank"], row["compute_ns"], row["imbalance_pct"], row["exposed_comm_ns"]) for row in rows
    ] == [
        (0, 20 * MS, -50, 70 * MS),
        (1, 70 * MS, 75, 20 * MS),
        (2, 30 * MS, -25, 60 * MS),
    ]


def test_the_straggler_is_the_rank_that_the_others_wait_for(report, uneven_job):
    rows = report(uneven_job, "stragglers")

    assert [(row["rank"], row["arrived_last"], row["delay_caused_ns"], row["waited_ns"]) for row in rows] == [
        (1, 10, 40 * MS, 0),
        (0, 0, 0, 50 * MS),
        (2, 0, 0, 40 * MS),
    ]


def test_communication_under_compute_on_the_same_gpu_is_hidden(report, tmp_path):
    ops = [op("gemm", 100, 200), op(ALL_REDUCE, 170, 250), op("gemm", 100, 300, gpu=1)]
    source = build_trace(tmp_path / "one.db", ops=ops).path

    (by_name,), (by_rank,) = report(source, "communication"), report(source, "ranks")

    assert (by_name["hidden_ns"], by_name["exposed_ns"]) == (30, 50)
    assert (by_rank["hidden_comm_ns"], by_rank["exposed_comm_ns"]) == (30, 50)
