import itertools
import threading

import pytest

from rocprof_py.base.read_ahead import run_meanwhile


def test_jobs_run_beside_the_block_and_to_their_ends():
    meeting, steps = threading.Barrier(3, timeout=60), []

    def job(name):
        meeting.wait()
        for step in range(3):
            yield steps.append((name, step))

    with run_meanwhile(job("a"), job("b")):
        meeting.wait()

    assert sorted(steps) == list(itertools.product("ab", range(3)))


def test_a_jobs_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), run_meanwhile(1 // each for each in (1, 0)):
        pass


def test_an_interrupt_does_not_wait_for_an_endless_job():
    with pytest.raises(KeyboardInterrupt), run_meanwhile(itertools.count()):
        raise KeyboardInterrupt
