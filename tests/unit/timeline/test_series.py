"""Counter tracks with more changes than a timeline keeps."""

import numpy as np
import pytest

from rocprof_py.timeline import series


@pytest.fixture(autouse=True)
def few_points(monkeypatch):
    monkeypatch.setattr(series, "MAX_POINTS", 50)


@pytest.mark.parametrize("seed", range(5))
def test_a_sampled_level_is_true_at_each_of_its_points(seed):
    generator = np.random.default_rng(seed)
    begin = np.sort(generator.integers(0, 10**6, 2000))
    end, amount = begin + generator.integers(0, 10**4, 2000), generator.integers(1, 9, 2000)
    level = series.Level()
    for rows in np.array_split(np.arange(2000), 40):
        level.add(begin[rows], end[rows], amount[rows])
    times, values = level.points()
    assert 10 < len(times) <= 55 and values[-1] == 0
    assert values.tolist() == [amount[(begin <= time) & (time < end)].sum() for time in times]


def test_thinning_keeps_the_peak_and_the_last_value():
    times, values = np.arange(1000), np.random.default_rng(1).random(1000)
    kept_times, kept_values = series.thin(times, values, 20)
    assert len(kept_times) <= 20 and kept_times[-1] == 999
    assert kept_values.max() == values.max()
    assert kept_values.tolist() == values[kept_times].tolist()


def test_the_latest_value_falls_to_zero_only_when_no_interval_is_open():
    latest = series.LatestValue()
    latest.add(np.array([0, 10]), np.array([50, 20]), np.array([1.0, 2.0]))
    latest.add(np.array([40, 70]), np.array([60, 80]), np.array([3.0, 4.0]))
    assert list(zip(*latest.points(), strict=True)) == [(0, 1), (10, 2), (40, 3), (60, 0), (70, 4), (80, 0)]
