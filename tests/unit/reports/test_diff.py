import random

import pytest

from tests.support.planned_traces import DEVICE, PINNED, Plan


@pytest.fixture
def trace(tmp_path):
    """Writes kernels with these lengths in us, and calls too where a name begins with hip."""

    def write(file_name, **lengths):
        planned, now = Plan(), 0
        for name, listed in lengths.items():
            for length in listed:
                if name == "hipMemcpyAsync":
                    planned.copy(name, (now, now + 1), (now + 1, now + 1 + length), 1 << 20, PINNED, DEVICE)
                else:
                    (planned.call if name.startswith("hip") else planned.op)(name, now, now + length)
                now += length + 2
        return planned.write(tmp_path / f"{file_name}.db")

    return write


def noisy(mean, spread, seed, count=60):
    generator = random.Random(seed)
    return [max(generator.gauss(mean, spread), 1) for _ in range(count)]


def test_rows_stand_side_by_side(trace, report_rows):
    a = trace("a", slow=[100] * 10, quick=[50] * 10, same=[7] * 10, old=[1])
    b = trace("b", slow=[130] * 10, quick=[40] * 10, same=[7] * 10, young=[2])

    rows = report_rows("diff", a, b)

    assert [(row["name"], row["verdict"], row["change_pct"]) for row in rows] == [
        ("(all kernels)", "slower", 12.79),
        ("slow", "slower", 30.0),
        ("quick", "faster", -20.0),
        ("young", "new", None),
        ("old", "gone", -100.0),
        ("same", "same", 0.0),
    ]
    assert [rows[1][name] for name in ("a_count", "a_median_ns", "b_total_ns")] == [10, 100_000, 1_300_000]


@pytest.mark.parametrize(("limit", "status"), [("10", 1), ("19,5%", 1), ("25", 0)])
def test_the_limit_decides_the_exit_status(trace, cli, limit, status):
    a, b = trace("a", k=[100] * 10), trace("b", k=[120] * 10)

    outcome = cli("diff", a, b, "--fail-above", limit)

    assert outcome.status == status
    assert ("k +20.0%" in outcome.err) == bool(status)
    assert cli("diff", b, a, "--fail-above", limit).status == 0
    assert cli("diff", a, b).status == 0


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        pytest.param({"k": noisy(100, 40, 1, 8)}, {"k": noisy(115, 40, 2, 8)}, 0, id="within the spread"),
        pytest.param({"k": noisy(100, 5, 1)}, {"k": noisy(115, 5, 2)}, 1, id="beyond the spread"),
        pytest.param({"k": [100] * 50}, {"k": [9000] + [100] * 49}, 0, id="one outlier"),
        pytest.param({"k": [9000] + [100] * 49}, {"k": [130] * 50}, 1, id="hidden by an outlier"),
        pytest.param({"k": [100] * 60}, {"k": [100, 100, 300] * 20}, 1, id="a slow tail"),
        pytest.param({"k": [10, 5000] * 5}, {"k": [12, 6000] * 5}, 1, id="problems of two sizes"),
        pytest.param({"k": [100] * 20}, {"k": [100] * 30}, 1, id="more launches"),
        pytest.param({"k": [100]}, {"k": [200]}, 1, id="a single launch"),
        pytest.param({"k": [100] * 9}, {"k": [100] * 9, "extra": [500]}, 1, id="a new kernel"),
        pytest.param({"hipMemcpyAsync": [100] * 9}, {"hipMemcpyAsync": [200] * 9}, 1, id="copies"),
        pytest.param({"hipMalloc": [10] * 50}, {"hipMalloc": [15] * 50}, 0, id="calls under load"),
        pytest.param({"hipMalloc": [10] * 50}, {"hipMalloc": [30] * 50}, 1, id="slow calls"),
        pytest.param({"hipMalloc": [10] * 50}, {"hipMalloc": [10] * 75}, 1, id="more calls"),
        pytest.param({"hipDeviceSynchronize": [10] * 9}, {"hipDeviceSynchronize": [90] * 9}, 0, id="waits"),
        pytest.param({"one": [100]}, {"hipMalloc": [100]}, 2, id="nothing in common"),
    ],
)
def test_what_counts_as_a_regression(trace, cli, before, after, status):
    assert cli("diff", trace("a", **before), trace("b", **after), "--fail-above", 10).status == status


def test_only_narrows_what_is_judged(trace, cli):
    a, b = (trace(name, k=[100] * 9, hipMalloc=[length] * 9) for name, length in (("a", 10), ("b", 90)))

    assert cli("diff", a, b, "--fail-above", 10).status == 1
    assert cli("diff", a, b, "--fail-above", 10, "--only", "kernels").status == 0


@pytest.mark.parametrize("limit", ["nan", "inf", "-5", "five"])
def test_a_limit_that_is_no_percentage_is_refused(trace, cli, limit):
    a = trace("a", k=[1])

    assert cli("diff", a, a, f"--fail-above={limit}").status == 2
