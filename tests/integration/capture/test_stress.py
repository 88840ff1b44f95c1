"""tests/programs/stress.hip, with a few seeds. `make stress` asks for more."""

import itertools
import os

import pytest

from rocprof_py.capture import launch
from rocprof_py.capture.supervision import has_ended_within
from rocprof_py.readers.spool.job import throw_switch

SIZES = {"kernels": "grid_x", "memcopies": "bytes", "memsets": "bytes"}
# The allocator overwrites what is new or freed, so that reading it shows.
POISON = {"MALLOC_PERTURB_": 165, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


@pytest.mark.parametrize("options", [(), ("--concurrent",)], ids=["plain", "concurrent"])
@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("ROCPROF_PY_STRESS_SEEDS", "3"))))
def test_all_that_the_threads_asked_for_is_there(runtime, profile_here, cli, seed, options):
    poison = {} if runtime.version[0] == 5 else POISON  # HIP 5 reads such memory with no profiler too.
    stacks = ["--stacks"] if seed % 2 == 0 else []
    run = profile_here(runtime, *options, *stacks, runtime.program("stress"), seed, **poison)
    assert run.faults == {}
    asked = {view: (int(count), int(size)) for view, count, size in map(str.split, run.out.splitlines())}
    linked = "WHERE api_id NOT NULL AND stream NOT NULL"
    found = {
        view: run.rows(f"SELECT count(*), sum({size}) FROM {view} {linked}")[0]
        for view, size in SIZES.items()
    }
    assert found == asked
    counted = run.value("SELECT count(*) FROM counters WHERE name = 'SQ_WAVES'")
    assert counted == (asked["kernels"][0] if options else 0)
    launches = "SELECT DISTINCT stack_id NOT NULL FROM api WHERE name LIKE 'hip%Launch%'"
    assert run.column(launches) == [bool(stacks)]
    checked = cli("check", run.database)
    assert checked.status == 0, checked.out


@pytest.mark.parametrize("attempt", range(6))
def test_counting_starts_while_other_threads_make_queues(runtime, profile_here, attempt):
    """With this seed the first kernel meets another thread's new queue in about one run of four."""
    run = profile_here(runtime, "--concurrent", "--stacks", runtime.program("stress"), 72, 4, 12)
    assert run.value("SELECT count(*) FROM counters WHERE name = 'SQ_WAVES'") == int(run.out.split()[1])


@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("ROCPROF_PY_STRESS_SEEDS", "1"))))
def test_tracing_comes_and_goes(runtime, profile_here, monkeypatch, seed):
    def switch_until_the_end(app, spool, options):
        for is_on in itertools.cycle([True, False]):
            if has_ended_within(app, 0.003):
                return app.returncode
            throw_switch(spool, on=is_on)

    monkeypatch.setattr(launch, "supervise", switch_until_the_end)
    poison = {} if runtime.version[0] == 5 else POISON
    run = profile_here(runtime, "--trace-start", "off", runtime.program("stress"), seed, **poison)
    assert set(run.faults) <= {"nothing_traced"}
    assert run.value("SELECT count(*) FROM kernels WHERE api_id IS NULL OR stream IS NULL") == 0
