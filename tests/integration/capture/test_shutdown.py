"""However the app or rocprof-py ends, the trace is there. Each ending follows 400 launches."""

import os
import resource
import signal
import struct

import pytest

from tests.fixtures.profiling import Profiled

LAUNCHES = 400


def assert_all_is_accounted_for(run):
    """Every call is there, and so is every kernel, since the app has waited for them."""
    calls = dict(run.rows("SELECT name, count(*) FROM api GROUP BY 1"))
    assert (calls["hipLaunchKernel"], calls["hipDeviceSynchronize"]) == (LAUNCHES, 1)
    assert run.value("SELECT count(api_id) FROM kernels") == LAUNCHES


def finished(process, folder):
    out, err = process.communicate()
    return Profiled(process.returncode, out, err, folder)


@pytest.mark.parametrize("ending", ["return", "return_early"])
def test_an_immediate_exit_loses_no_kernel(runtime, profile_here, ending):
    run = profile_here(runtime, runtime.program("endings"), ending)
    assert (run.value("SELECT count(api_id) FROM kernels"), run.faults) == (LAUNCHES, {})
    assert [path.name for path in run.folder.iterdir()] == ["results.db"], "the spool has been removed"


@pytest.mark.parametrize("ending", ["waits", "leaves", "thread", "atexit"])
def test_an_exit_before_hip_has_seen_to_the_last_work(runtime, profile_here, ending):
    run = profile_here(runtime, runtime.program("late_handler"), ending, MALLOC_PERTURB_=165)
    assert run.value("SELECT count(*) FROM api WHERE name = 'hipLaunchKernel'") == 100


@pytest.mark.parametrize("ending", ["exit_abruptly", "exit_quickly"])
def test_exit_without_handlers_loses_no_kernel(runtime, profile_here, ending):
    run = profile_here(runtime, runtime.program("endings"), ending, status=5)
    assert (run.value("SELECT count(api_id) FROM kernels"), run.faults) == (LAUNCHES, {"abrupt_exit": 1})
    assert "_exit" in run.err


@pytest.mark.parametrize("ending", ["die_after_waiting", "die_without_waiting"])
def test_work_that_had_finished_outlives_sigkill(runtime, profile_here, ending):
    run = profile_here(runtime, runtime.program("endings"), ending, status=137)
    linked = [run.value(f"SELECT count(api_id) FROM {view}") for view in ("kernels", "memsets")]
    assert (linked, run.faults) == ([LAUNCHES, 1], {"app_killed": 1})


def test_a_crash(runtime, profile_here):
    run = profile_here(runtime, runtime.program("endings"), "crash", status=128 + signal.SIGSEGV)
    assert_all_is_accounted_for(run)
    assert "killed by SIGSEGV" in run.value("SELECT message FROM diagnostics WHERE code = 'app_killed'")


@pytest.mark.parametrize(("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg)])
def test_a_signal_to_us_or_to_the_group(runtime, start_profile, tmp_path, number, send):
    process = start_profile(runtime, runtime.program("endings"), "await_signal")
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    run = finished(process, tmp_path)
    assert run.status == 128 + number
    assert_all_is_accounted_for(run)
    assert f"killed by {number.name}" in run.err


def test_sigkill_in_mid_run_loses_no_call_that_had_returned(runtime, profile_here):
    run = profile_here(runtime, runtime.program("endings"), "call_until_killed", status=137)
    returned = sum(struct.unpack("4q", (run.folder / "returned").read_bytes()))
    assert returned >= 50_000
    # Each of the four threads may have been killed between a record and its count.
    assert 0 <= run.value("SELECT count(*) FROM api") - returned <= 4
    assert run.faults == {"app_killed": 1}


@pytest.mark.parametrize("spool_options", [(), ("-d", "kept")])
def test_convert_recovers_a_run_that_was_killed_whole(runtime, start_profile, cli, tmp_path, spool_options):
    process = start_profile(runtime, *spool_options, runtime.program("endings"), "await_signal")
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGKILL)
    run = finished(process, tmp_path)
    (spool,) = tmp_path.iterdir()
    assert cli("convert", spool, "--format", "db").status == 0
    assert_all_is_accounted_for(run)
    assert run.faults["run_interrupted"] == 1
    assert run.value("SELECT value FROM meta WHERE key = 'device'") == "virtual"


def test_no_signal_handler_is_installed_in_the_app(runtime, profile_here):
    program = runtime.program("endings")
    assert profile_here(runtime, program, "list_handlers").out == runtime.run(program, "list_handlers").stdout


def test_the_apps_own_handlers_get_each_signal_once(runtime, start_profile, tmp_path):
    process = start_profile(runtime, runtime.program("endings"), "handle_signals")
    assert process.stdout.readline() == "ready\n"
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "interrupt\n"
    process.terminate()
    run = finished(process, tmp_path)
    assert (run.out, run.status) == ("terminate\n", 128 + signal.SIGTERM)
    assert_all_is_accounted_for(run)


def test_a_fork_after_the_first_launch(runtime, profile_here):
    run = profile_here(runtime, runtime.program("endings"), "fork_children")
    assert run.faults == {}
    assert run.rows("SELECT count(*), count(DISTINCT api_id), count(DISTINCT pid) FROM kernels") == [
        (LAUNCHES + 1, LAUNCHES + 1, 1)
    ]
    assert run.column("SELECT name FROM api WHERE pid NOT IN (SELECT pid FROM kernels)") == ["hipGetDevice"]


def test_a_child_that_is_left_behind_is_not_waited_for(runtime, start_profile, tmp_path):
    process = start_profile(runtime, runtime.program("endings"), "leave_child")
    assert process.wait() == 0
    os.killpg(process.pid, 0)  # raises unless the child still lives
    assert_all_is_accounted_for(finished(process, tmp_path))


def test_a_full_disk_costs_records_and_nothing_else(runtime, profile_here):
    limit_blocks, calls = 2048, 100_000
    command = f'ulimit -f {limit_blocks}; exec "$0" calls 2 {calls // 2}'
    run = profile_here(runtime, "sh", "-c", command, runtime.program("work"))
    assert run.out.strip().isdecimal(), "the app ran to its end"
    kept = run.value("SELECT count(*) FROM api")
    assert 0 < kept < calls
    assert run.faults == {"records_lost": calls - kept}


def test_the_spool_outlives_a_conversion_that_fails(system_runtime, cli, tmp_path):
    def run_with_limit(*words):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (16384, before[1]))
        try:
            return cli(*words)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    app = ["sh", "-c", 'ulimit -f unlimited; exec "$0" return', system_runtime.program("endings")]
    failed = run_with_limit("--virtual-gpu", *app)
    assert failed.status == 2
    recovery = failed.err.rpartition("the trace is safe: rocprof-py ")[2].split()
    assert cli(*recovery).status == 0
    assert_all_is_accounted_for(Profiled(0, "", "", tmp_path))
