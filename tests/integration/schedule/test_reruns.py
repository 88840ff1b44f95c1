"""Predictions from a run on four hardware queues, against really running the program so."""

from itertools import pairwise

import pytest

from tests.support.what_if_runs import predicted_and_real

MS = 999_000  # allows for the rounding of the GPU's clock
# Read off streams_and_events.hip: the kernels' lengths with `heavy` at 80 ms, which must end before which
# begins, and the longest such chain with `heavy` at 40 ms.
PROGRAMS = {
    "diamond": ([20, 80, 30, 30, 20], [(0, 1), (0, 2), (0, 3), (1, 4), (2, 4), (3, 4)], 80),
    "host_waits": ([20, 80, 30, 30, 20], [(0, 2), (0, 4), (1, 3), (1, 4)], 70),
    "default_stream": ([80, 30, 20, 30, 30, 20], [(0, 2), (1, 2), (2, 3), (2, 4), (3, 5), (4, 5)], 110),
}


def check(runtime, scenario, folder):
    lengths, order, halved_chain = PROGRAMS[scenario]
    results = predicted_and_real(runtime, scenario, folder, what_ifs=["one queue", "halved kernel"])

    for run in results["one queue"]:
        assert len(set(run.queues)) == 1
        assert all(run.ends[one] <= run.begins[other] for one, other in pairwise(range(len(lengths))))
        assert run.span_ns >= sum(lengths) * MS
    for run in results["halved kernel"]:
        assert all(run.ends[one] <= run.begins[other] for one, other in order)
        assert run.span_ns >= halved_chain * MS
    heavy = lengths.index(80)
    whole, halved = (run.ends[heavy] - run.begins[heavy] for run, _ in results.values())
    assert whole >= 80 * MS and abs(whole - 2 * halved) <= 1


def test_streams_joined_by_events(runtime, tmp_path):
    check(runtime, "diamond", tmp_path)


@pytest.mark.parametrize("scenario", ["host_waits", "default_stream"])
def test_waits_of_the_host_and_the_default_stream(system_runtime, tmp_path, scenario):
    check(system_runtime, scenario, tmp_path)
