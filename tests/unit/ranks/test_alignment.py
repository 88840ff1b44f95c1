import pytest

import rocprof_py
from tests.support.ranks import Rank, step_begin, write_job

HOUR_NS = 3600 * 10**9


def aligned(tmp_path, ranks, **settings):
    """Per rank: the worst distance from the true times, the stated error and the drift."""
    trace = rocprof_py.load(write_job(tmp_path / "job", ranks, **settings))
    found = {}
    for rank, error_ns, drift in trace.database.rows(
        "SELECT rank, clock_error_ns, clock_drift FROM processes"
    ):
        begins = trace.database.rows(
            "SELECT begin_ns FROM kernels WHERE name = 'step' AND rank = ? ORDER BY id", [rank]
        )
        found[rank] = (
            max(abs(begin - step_begin(step)) for step, (begin,) in enumerate(begins)),
            error_ns,
            drift,
        )
    return found, trace


@pytest.mark.parametrize("wall_error_ns", [None, 3_000_000])
def test_collectives_recover_offset_and_drift(tmp_path, wall_error_ns):
    ranks = [
        Rank(0, wall_error_ns=0),
        Rank(1, HOUR_NS, 80e-6, wall_error_ns),
        Rank(2, -HOUR_NS, -30e-6, wall_error_ns),
    ]

    found, trace = aligned(tmp_path, ranks)

    assert found[0] == (0, 0, 0)
    for rank in ranks[1:]:
        worst_ns, error_ns, drift = found[rank.number]
        assert worst_ns <= error_ns < 10_000
        assert drift == pytest.approx(-rank.drift, abs=3e-6)
    assert "2 clocks aligned by collectives, to within" in trace.diagnostics.message[0]


def test_wall_clocks_serve_where_there_are_no_collectives(tmp_path):
    ranks = [Rank(0, wall_error_ns=0, groups=()), Rank(1, HOUR_NS, 80e-6, 3_000_000, groups=())]

    worst_ns, error_ns, drift = aligned(tmp_path, ranks)[0][1]

    assert worst_ns == pytest.approx(3_000_000, abs=5)
    assert worst_ns <= error_ns
    assert drift == pytest.approx(-80e-6, abs=1e-7)


def test_a_rank_is_reached_through_the_communicator_of_another(tmp_path):
    ranks = [
        Rank(0, groups=("a",)),
        Rank(1, -HOUR_NS, groups=("b",)),
        Rank(2, HOUR_NS, 20e-6, groups=("a", "b")),
    ]

    found, _ = aligned(tmp_path, ranks)

    assert found[1][0] <= found[1][1] < 20_000
    assert found[1][1] > found[2][1]


def test_a_few_collectives_give_an_offset_with_a_wide_error(tmp_path):
    worst_ns, error_ns, drift = aligned(tmp_path, [Rank(0), Rank(1, HOUR_NS, 50e-6)], steps=2)[0][1]

    assert worst_ns < 10_000 < error_ns
    assert drift == 0


@pytest.mark.parametrize("host", ["node0", "another"])
def test_clocks_that_agree_stay_as_recorded(tmp_path, host):
    assert aligned(tmp_path, [Rank(0), Rank(1, host=host)])[0][1][0] == 0


def test_hosts_with_nothing_to_align_by_are_reported(tmp_path):
    found, trace = aligned(tmp_path, [Rank(0, groups=()), Rank(1, HOUR_NS, groups=())])

    assert found[1] == (HOUR_NS, None, None)
    assert trace.database.rows("SELECT code, severity FROM diagnostics") == [
        ("clocks_not_aligned", "warning")
    ]
