"""Children, workers and the ranks of a job."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.fixtures.profiling import ROCPROF_PY, VIRTUAL_RUN, Profiled
from tests.support.rocm import PROGRAMS, code_object

CROSSING_LINKS = """SELECT count(*) FROM kernels LEFT JOIN api ON api.id = api_id
    LEFT JOIN markers ON markers.id = marker_id
    WHERE api.process_id IS NOT kernels.process_id OR markers.process_id != kernels.process_id"""


@pytest.fixture
def mpirun():
    if not shutil.which("mpirun"):
        pytest.skip("Open MPI is not installed")
    as_root = ["--allow-run-as-root"] if os.getuid() == 0 else []
    return ["mpirun", *as_root, "--oversubscribe", "--bind-to", "none", "-n", "2"]


def python_work(scenario):
    return sys.executable, PROGRAMS / "python_work.py", code_object("work"), scenario


def test_children_with_equal_ids_are_not_linked_across(runtime, profile_here):
    run = profile_here(runtime, "sh", "-c", '"$0" ranges & "$0" ranges; wait', runtime.program("work"))
    assert run.faults == {}
    assert run.column("SELECT count(DISTINCT pid) FROM kernels GROUP BY correlation_id") == [2, 2, 2]
    assert run.column("SELECT count(marker_id) FROM kernels GROUP BY pid") == [2, 2]
    assert run.value(CROSSING_LINKS) == 0


def test_only_a_spawned_worker_uses_the_gpu(runtime, profile_here):
    run = profile_here(runtime, *python_work("spawn"))
    assert (run.out, run.faults) == ("0\n", {})
    assert run.value("SELECT count(api_id) FROM kernels") == 3


def test_one_of_eight_workers_is_killed_early(runtime, profile_here):
    run = profile_here(runtime, "--concurrent", *python_work("workers"))
    assert run.out == "0 0 0 0 0 0 0 -9\n"
    assert run.value("SELECT count(DISTINCT pid) FROM api") == 8
    sql = """SELECT markers.name, grid_x, count(*) FROM kernels JOIN markers ON markers.id = marker_id
        GROUP BY kernels.pid ORDER BY 1"""
    assert run.rows(sql) == [(f"work {size}", 64 * size, 3) for size in range(1, 8)]
    assert run.column("SELECT bytes FROM memcopies ORDER BY 1") == [1024 * size for size in range(1, 8)]
    assert run.value(CROSSING_LINKS) == 0
    assert run.value("SELECT count(DISTINCT pid) FROM counters JOIN kernels ON kernels.id = kernel_id") == 1
    assert run.faults == {"counters_locked": 6}


def test_mpirun_under_us_gives_one_database_with_both_ranks(runtime, profile_here, mpirun):
    run = profile_here(runtime, *mpirun, runtime.program("work"), "threads")
    assert run.faults == {}
    assert run.rows("SELECT rank, count(api_id) FROM kernels GROUP BY 1") == [(0, 100), (1, 100)]
    assert run.value(CROSSING_LINKS) == 0


def test_under_mpirun_each_rank_writes_its_own_files(runtime, mpirun, cli, tmp_path):
    options = ["--format", "json", "-o", "job", "-d", "spools"]
    command = [*mpirun, *ROCPROF_PY, *VIRTUAL_RUN, *options, runtime.program("endings"), "return"]
    subprocess.run(command, env=runtime.environment(), check=True)
    names = {f"job.rank{rank}.{ending}" for rank in (0, 1) for ending in ("db", "json")}
    assert {path.name for path in tmp_path.iterdir()} == {*names, "spools"}
    run, sql = Profiled(0, "", "", tmp_path), "SELECT rank, count(*) FROM kernels GROUP BY 1"
    for rank in (0, 1):
        assert run.rows(sql, database=tmp_path / f"job.rank{rank}.db") == [(rank, 400)]
    # Ranks need not start in the same second.
    next(tmp_path.glob("spools/*-rank1-*")).rename(tmp_path / "spools/run-20000101-000000-rank1-000000")
    assert cli("convert", "spools", "--format", "db").status == 0
    assert run.rows(sql) == [(0, 400), (1, 400)]


def test_ranks_that_the_tracer_did_not_reach_are_reported(system_runtime, profile_here):
    app = ["env", "RANK=1", "WORLD_SIZE=4", system_runtime.program("endings"), "return"]
    run = profile_here(system_runtime, *app)
    assert run.faults == {"ranks_untraced": 3}


@pytest.mark.parametrize(
    "variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", "RANK"]
)
def test_each_launchers_variable_names_the_output_and_the_rank(system_runtime, profile_here, variable):
    script = "import rocprof_py; rocprof_py.mark('here')"
    run = profile_here(system_runtime, sys.executable, "-c", script, **{variable: 3})
    assert run.rows("SELECT rank FROM markers", database=run.folder / "results.rank3.db") == [(3,)]


def test_placeholders_in_the_output_name(system_runtime, profile_here):
    name = "%env{EXPERIMENT}%/%hostname%-%rank%-%pid%.csv"
    run = profile_here(system_runtime, "-o", name, "sh", "-c", "echo $$", EXPERIMENT="first", RANK=2)
    expected = run.folder / "first" / f"{socket.gethostname()}-2-{int(run.out)}.db"
    assert list(run.folder.glob("*/*")) == [expected]
