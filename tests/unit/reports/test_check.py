import json

import pytest

from tests.support.planned_traces import DEVICE, PAGEABLE, Plan, diagnostic, ns


@pytest.fixture
def failures(cli, planned, tmp_path):
    """The count of each check that fails on three sound launches, after the test has changed them."""
    for number in range(3):
        planned.launch(100 * number, 100 * number + 10, 100 * number + 50, dispatch_index=number)

    def run(*amendments):
        outcome = cli("check", planned.write(tmp_path / "t.db", *amendments), "--json")
        failed = {row["check"]: row["count"] for row in json.loads(outcome.out) if row["status"] == "failed"}
        assert outcome.status == (1 if failed else 0)
        assert all(name in outcome.err for name in failed)
        return failed

    return run


def test_a_sound_trace_passes(failures):
    assert failures() == {}


def test_a_lost_kernel_leaves_a_launch_and_a_hole(planned, failures):
    del planned.ops[1]

    assert failures() == {"launches without kernels": 1, "holes in dispatch ids": 1}


def test_a_kernel_without_a_dispatch_id_is_not_lost(planned, failures):
    planned.ops[1]["dispatch_index"] = None

    assert failures() == {}


def test_failed_and_captured_launches_need_no_kernel(planned, failures):
    planned.call("hipLaunchKernel", 400, 401, "stream=0", result=9)
    planned.call("hipStreamBeginCapture", 410, 411, "stream=0x100")
    planned.call("hipLaunchKernel", 420, 421, "stream=0x100")
    planned.call("hipStreamEndCapture", 430, 431, "stream=0x100")

    assert failures() == {}


def test_work_whose_call_is_lost(planned, failures):
    del planned.calls[1]

    assert failures() == {"work without calls": 1}


@pytest.mark.parametrize("times", [{"begin_ns": 0}, {"end_ns": ns(105)}, {"begin_ns": ns(90)}])
def test_impossible_times(planned, failures, times):
    planned.ops[1].update(times)

    assert failures() == {"impossible times": 1}


def test_data_cannot_arrive_after_the_call_that_waited_for_it(planned, failures):
    planned.copy("hipMemcpy", (400, 500), (900, 950), 64, DEVICE, PAGEABLE)

    assert failures() == {"impossible times": 1}


@pytest.mark.parametrize(
    ("code", "failed"),
    [
        ("records_lost", {"lost records": 1}),
        ("a_code_of_another_package", {"lost records": 1}),
        ("app_killed", {"early end": 1}),
        ("rounded_times", {"impossible times": 1}),
        ("counters_missing", {"missing counters": 1}),
        ("unclosed_range", {}),
    ],
)
def test_diagnostics_fail_the_check_that_they_belong_to(failures, code, failed):
    assert failures(diagnostic(code)) == failed


@pytest.mark.parametrize(("world_size", "missing"), [("NULL", 1), (8, 6), (10**12, 10**12 - 2)])
def test_missing_ranks(planned, failures, world_size, missing):
    planned.launch(0, 10, 50, pid=102)

    ranks = f"UPDATE process SET rank = pid - 100, world_size = {world_size}"
    assert failures(ranks) == {"missing ranks": missing}


def test_a_shard_may_have_holes(planned, failures):
    del planned.ops[1], planned.calls[1]

    assert failures() == {"holes in dispatch ids": 1}
    assert failures("INSERT INTO meta_entry VALUES ('shard', 'queue 1')") == {}


def test_an_empty_trace_is_not_complete(cli, tmp_path):
    assert cli("check", Plan().write(tmp_path / "t.db")).status == 1
