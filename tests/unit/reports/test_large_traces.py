"""A trace that is read in batches and windows, as a large one is, gives what was planned into it."""

import json

import numpy as np
import pytest

from rocprof_py.analysis import sorted_rows
from rocprof_py.analysis.records import joined_columns
from rocprof_py.analysis.windows import LIMIT_VARIABLE, survey, windows_by_launch
from rocprof_py.base.columns import FOREVER, UNKNOWN
from rocprof_py.model.batches import OpKind
from rocprof_py.reports import launch_groups, missing_records
from rocprof_py.reports.analyze import analyze
from rocprof_py.reports.training import step_figures
from rocprof_py.store import database as store
from rocprof_py.store.schema import open_database
from tests.support.planned_traces import DEVICE, PINNED, US, Plan, ns

STEPS, KERNELS, STEP_US, STALL_US, STALLED_STEP = 40, 10, 1000, 30_000, 23


def lengths_us(step):
    return [20 + (7 * step + 3 * kernel) % 31 for kernel in range(KERNELS)]


def begin_us(step):
    return step * STEP_US + STALL_US * (step >= STALLED_STEP)


def training():
    """Kernels take turns on two streams, 60 us apart, and the host launches all of a step's at once."""
    plan = Plan().with_buffers()
    plan.range("epoch", -5, begin_us(STEPS))
    for step in range(STEPS):
        at = begin_us(step)
        plan.range(f"step {step}", at, at + 900)
        plan.range("forward", at + 1, at + 50)
        plan.allocate(at + 2, DEVICE * 8, 1000 + step % 7)
        for kernel, length in enumerate(lengths_us(step)):
            begin = at + 10 + 60 * kernel
            plan.launch(at + 4 + 2 * kernel, begin, begin + length, stream=1 + kernel % 2)
            plan.ops[-1]["dispatch_index"] = step * KERNELS + kernel
        plan.copy("hipMemcpy", (at + 60, at + 700), (at + 650, at + 660), 4096, DEVICE, PINNED)
        plan.free(at + 710, DEVICE * 8)
    return plan


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    return training().write(tmp_path_factory.mktemp("large") / "t.db")


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "600")
    monkeypatch.setattr(store, "BATCH_ROWS", 37)
    monkeypatch.setattr(sorted_rows, "RUN_CELLS", 200)
    monkeypatch.setattr(survey, "BLOCK_BITS", 3)
    monkeypatch.setattr(launch_groups, "MOST_HELD_BATCHES", 1)
    monkeypatch.setattr(missing_records, "_JUMPS_AT_ONCE", 2)


ALL_NS = [US * length for step in range(STEPS) for length in lengths_us(step)]


@pytest.mark.parametrize("cells", [1, 50, 10**6])
def test_rows_come_back_in_a_stable_order(monkeypatch, cells):
    monkeypatch.setattr(sorted_rows, "RUN_CELLS", cells)
    random = np.random.default_rng(1)
    coarse, wide = random.integers(0, 3, 300), random.choice([UNKNOWN, -1, 0, 2**40, FOREVER], 300)
    rows = sorted_rows.SortedRows("coarse", "wide")
    for part in np.array_split(np.arange(300), 30):
        rows.add({"coarse": coarse[part], "wide": wide[part], "place": part})

    found = joined_columns(list(rows.batches()))

    expected = sorted(zip(coarse.tolist(), wide.tolist(), range(300), strict=True))
    assert list(zip(*(column.tolist() for column in found.values()), strict=True)) == expected


def test_windows_by_launch_are_small_and_have_each_record_once(planned):
    with open_database(planned) as database:
        parts = [
            (part.rows("SELECT id FROM api_call"), part.rows("SELECT id, api_id FROM op"))
            for part, _ in windows_by_launch(database)
        ]

    assert sorted(number for calls, _ in parts for (number,) in calls) == list(range(1, 13 * STEPS + 3))
    assert sorted(number for _, ops in parts for number, _ in ops) == list(range(1, 11 * STEPS + 1))
    for calls, ops in parts:
        assert len(calls) + 2 * len(ops) < 260
        assert {(api_id,) for _, api_id in ops} <= set(calls)


def test_medians_and_unions_stay_exact(report_rows, planned):
    (kernel,) = report_rows("stats", planned, "--report", "kernels")
    (gpu,) = report_rows("stats", planned, "--report", "gpu-time")
    (rank,) = report_rows("stats", planned, "--report", "ranks")
    (shape,) = report_rows("stats", planned, "--report", "occupancy")

    assert (kernel["count"], kernel["min_ns"], kernel["max_ns"]) == (len(ALL_NS), 20 * US, 50 * US)
    assert (kernel["median_ns"], kernel["stddev_ns"]) == (np.median(ALL_NS), round(np.std(ALL_NS, ddof=1)))
    assert gpu["compute_ns"] == rank["compute_ns"] == kernel["total_ns"] == shape["total_ns"] == sum(ALL_NS)
    assert (gpu["exposed_copy_ns"], gpu["total_ns"]) == (STEPS * 10 * US, US * (begin_us(STEPS - 1) + 650))


def test_copies_and_the_peak_of_memory_stay_exact(report_rows, planned):
    (copies,) = report_rows("stats", planned, "--report", "copies")
    memory = {row["kind"]: row for row in report_rows("stats", planned, "--report", "memory")}["device"]

    assert (copies["count"], copies["first_call_ns"]) == (STEPS, 640 * US)
    assert copies["caller_time_ns"] == (STEPS - 1) * 640 * US
    assert (memory["count"], memory["peak_bytes"]) == (STEPS + 1, (1 << 30) + 1006)
    assert ns(begin_us(6)) < memory["peak_at_ns"] < ns(begin_us(7))


def test_a_range_that_crosses_windows_counts_once(report_rows, planned):
    ranges = {row["name"]: row for row in report_rows("stats", planned, "--report", "ranges")}
    operators = {row["name"]: row for row in report_rows("stats", planned, "--report", "operators")}

    epoch = ranges["epoch"]
    assert (epoch["count"], epoch["kernels"], epoch["kernel_time_ns"]) == (1, len(ALL_NS), sum(ALL_NS))
    assert epoch["gpu_span_ns"] == US * (begin_us(STEPS - 1) + 650)
    assert (operators["forward"]["count"], operators["forward"]["gpu_ns"]) == (STEPS, sum(ALL_NS))


def test_steps_that_cross_windows_are_whole(report_rows, planned):
    steps = report_rows("stats", planned, "--report", "steps")

    assert [
        (step["name"], step["kernels"], step["gpu_ns"], step["compute_ns"], step["duration_ns"])
        for step in steps
    ] == [(f"step {step}", KERNELS, *[US * sum(lengths_us(step))] * 2, 900 * US) for step in range(STEPS)]


def test_too_many_steps_are_cut_short_and_it_says_so(cli, report_rows, planned, monkeypatch):
    monkeypatch.setattr(step_figures, "MOST_STEPS", 12)

    assert [step["kernels"] for step in report_rows("stats", planned, "--report", "steps")] == [KERNELS] * 12
    assert "Only the first 12 steps" in cli("stats", planned, "--report", "steps").out


def test_every_gap_is_found_once(report_rows, planned):
    gaps = report_rows("stats", planned, "--report", "gaps")

    assert [gap["duration_ns"] for gap in gaps] == [(STALL_US + 350) * US] + [350 * US] * (STEPS - 2)
    assert (gaps[0]["end_ns"], gaps[0]["ranges"]) == (ns(begin_us(STALLED_STEP) + 10), "epoch")


def test_findings_add_up_over_the_windows(cli, report_rows, planned):
    findings = report_rows("analyze", planned)

    late = [finding for finding in findings if finding["rule"] == "gap-host-late"]
    assert sum(finding["count"] for finding in late) == STEPS  # The last step goes on for 240 us.
    assert sum(finding["time_at_stake_ns"] for finding in late) == (STALL_US + 350 * (STEPS - 1) + 240) * US
    assert late[0]["end_ns"] == ns(begin_us(STALLED_STEP) + 10)
    assert late[0]["evidence"].startswith("In the worst of")
    text = cli("analyze", planned, "--html", "page.html").out
    assert f"A step (the mean of {STEPS}) takes 900 us" in text
    assert "read in windows" in text
    assert "records are missing" not in text


@pytest.mark.parametrize(
    ("change", "start_us", "run_us"),
    [
        ("UPDATE api_call SET begin_ns = {early}, end_ns = {late} WHERE id = 200", -700, (-700, 90_000)),
        ("UPDATE api_call SET begin_ns = {early}, end_ns = NULL WHERE id = 200", -700, (-20, 70_000)),
        ("UPDATE api_call SET begin_ns = 0, end_ns = {late} WHERE id = 200", -20, (-20, 70_000)),
        ("UPDATE op SET begin_ns = {early} WHERE id = 200", -20, (-700, 70_000)),
        ("UPDATE op SET begin_ns = {early}, api_id = NULL WHERE id = 200", -700, (-700, 70_000)),
        (f"UPDATE op SET end_ns = {{late}}, kind = {OpKind.BARRIER:d} WHERE id = 200", -20, (-20, 90_000)),
    ],
)
def test_the_first_and_the_last_record_count_wherever_they_are(tmp_path, change, start_us, run_us):
    path = training().write(tmp_path / "t.db", change.format(early=ns(-700), late=ns(90_000)))

    with open_database(path) as database:
        found = analyze(database)

    assert (found.start_ns, found.run) == (ns(start_us), tuple(map(ns, run_us)))


def test_only_the_gap_that_lacks_a_kernel_is_unknown(report_rows, tmp_path):
    plan = training()
    del plan.ops[STALLED_STEP * (KERNELS + 1)]

    gaps = report_rows("stats", plan.write(tmp_path / "t.db"), "--report", "gaps")

    assert [gap["class"] for gap in gaps] == ["unknown"] + ["host late"] * (STEPS - 2)


def test_the_critical_path_covers_the_run_once(report_rows, planned):
    path = report_rows("stats", planned, "--report", "critical-path")

    assert sum(row["total_ns"] for row in path) == US * (begin_us(STEPS - 1) + 711 + 20)


def test_check_finds_each_flaw_wherever_it_is(cli, tmp_path):
    lost = (17, 18, 95, 200, 333)
    path = training().write(
        tmp_path / "t.db",
        f"DELETE FROM op WHERE dispatch_index IN {lost}",
        "UPDATE op SET begin_ns = begin_ns - 9000 WHERE dispatch_index IN (120, 390)",
    )

    found = {row["check"]: row for row in json.loads(cli("check", path, "--json").out)}

    assert found["launches without kernels"]["count"] == found["holes in dispatch ids"]["count"] == len(lost)
    assert found["holes in dispatch ids"]["detail"].endswith("between 16 and 19")
    assert found["impossible times"]["count"] == 2
    assert found["impossible times"]["detail"].endswith("(id 133); by up to 3.00 us")


def test_a_limit_that_is_no_number_is_refused(cli, planned, monkeypatch):
    monkeypatch.setenv(LIMIT_VARIABLE, "many")

    result = cli("analyze", planned)

    assert result.status == 2
    assert LIMIT_VARIABLE in result.err
