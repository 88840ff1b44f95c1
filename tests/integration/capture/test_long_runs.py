"""Runs of many launches: a spool with a limit, conversion while the app runs, and windows of a spool."""

import os
import time

import pytest

import rocprof_py
from rocprof_py.pipeline import live_conversion
from rocprof_py.readers.spool import file, outbox, run_reader
from rocprof_py.store.writer import TraceWriter
from tests.support.long_jobs import Served, copies, copies_in, faults, rows, steps, traced_steps

STEPS = 40_000
_CONTENTS = {
    "api": "SELECT tid, name, begin_ns, end_ns, args FROM api",
    "kernels": "SELECT k.name, k.begin_ns, k.end_ns, grid_x, api.begin_ns, markers.name, markers.begin_ns "
    "FROM kernels AS k LEFT JOIN api ON api.id = api_id LEFT JOIN markers ON markers.id = marker_id",
    "copies": "SELECT begin_ns, bytes, direction, src_type, dst_type FROM memcopies",
    "markers": "SELECT m.name, m.begin_ns, m.end_ns, m.depth, parent.name FROM markers AS m "
    "LEFT JOIN markers AS parent ON parent.id = m.parent_id",
    "allocations": "SELECT begin_ns, end_ns, address, bytes, kind, gpu FROM allocations",
}


def contents(database):
    return {view: sorted(rows(database, sql), key=repr) for view, sql in _CONTENTS.items()}


def disk_bytes(folder):
    return sum(max(each.st_size, 512 * each.st_blocks) for each in map(os.stat, [folder, *folder.rglob("*")]))


@pytest.fixture(scope="module")
def whole(system_runtime, profile):
    run = profile(system_runtime, "-d", "kept", system_runtime.program("long_job"), STEPS)
    (run.spool,) = (run.folder / "kept").iterdir()
    run.pid = run.value("SELECT pid FROM processes")
    return run


def test_a_long_run_is_whole(whole):
    assert traced_steps(whole.database, whole.pid) == steps(range(STEPS), ranges_every=1000)
    assert copies(whole.database, whole.pid) == copies_in(range(STEPS))
    assert whole.faults == {}


def test_a_launch_with_its_kernel_takes_under_150_bytes(whole):
    assert disk_bytes(whole.spool) / STEPS < 150


def test_a_limit_keeps_the_newest_records_and_all_that_they_need(runtime, profile_here, cli):
    run = profile_here(runtime, "--max-spool", "2MB", "-d", "kept", runtime.program("long_job"), STEPS)
    assert disk_bytes(run.folder / "kept") <= 2 * 10**6
    pid, first = run.rows("SELECT pid, min(dispatch_index) FROM kernels")[0]
    assert STEPS - 25_000 < first < STEPS - 2000
    # The two streams run side by side, so the window's edge may pass between the kernels of a wait.
    after_wait = -(-first // 1000) * 1000
    assert traced_steps(run.database, pid)[after_wait - STEPS :] == steps(
        range(after_wait, STEPS), ranges_every=1000
    )
    assert run.value("SELECT count(*) - count(api_id) FROM kernels") == 0
    assert [row[:3] for row in copies(run.database, pid)] == [("pinned", "device", 1 << 16)]
    assert run.rows("SELECT bytes, end_ns NOT NULL FROM allocations ORDER BY 1") == [
        (1 << 16, 1),
        (1 << 20, 1),
    ]
    assert run.faults == {}
    assert cli("check", run.database).status == 0
    assert "A window of the run: the last" in cli("stats", run.database).out


def test_times_count_from_the_start_of_a_run_that_a_limit_has_cut(
    system_runtime, profile_here, cli, tmp_path
):
    run = profile_here(
        system_runtime, "--max-spool", "2MB", "-d", "kept", system_runtime.program("long_job"), STEPS
    )
    start_ns = int(run.value("SELECT value FROM meta WHERE key = 'time_base_ns'"))
    assert start_ns <= run.value("SELECT begin_ns FROM markers WHERE name = 'job'")
    begin_ns = run.column("SELECT begin_ns FROM kernels ORDER BY 1")[-500]
    window = "--from", f"{begin_ns - start_ns}ns"
    assert cli("filter", run.database, *window, "-o", "cut").status == 0
    assert cli("convert", "kept", *window, "-o", "window", "--format", "db").status == 0
    kernels = contents(tmp_path / "window.db")["kernels"]
    assert len(kernels) >= 500 and kernels == contents(tmp_path / "cut.db")["kernels"]
    refused = cli("convert", "kept", "--to", "1us", "-o", "early")
    assert (refused.status, "--max-spool has dropped the first" in refused.err) == (2, True)


def test_processes_that_have_ended_make_room(system_runtime, start_profile, tmp_path):
    program = system_runtime.program("long_job")
    job = Served(start_profile(system_runtime, "--max-spool", "1MB", program, "serve"))
    (spool,) = tmp_path.glob("results.spool-*")
    job.order("child", 3)
    assert len(list(spool.glob("*.spool"))) == 2
    deadline = time.monotonic() + 60
    while len(list(spool.glob("*.spool"))) > 1:
        assert time.monotonic() < deadline
        job.order("steps", 1000)
    job.end()
    assert rows(tmp_path / "results.db", "SELECT pid FROM processes") == [(job.pid,)]
    assert faults(tmp_path / "results.db") == []


def test_graphs_that_have_gone_make_room(runtime, start_profile, tmp_path):
    job = Served(start_profile(runtime, "--max-spool", "1MB", runtime.program("long_job"), "serve"))
    # Their nodes alone would take twice the limit.
    job.order("graphs", 300)
    snapshot = rocprof_py.RunningJob(job.pid).snapshot(tmp_path / "now", formats="db").paths[0]
    job.end()
    nodes = """SELECT DISTINCT markers.name, graph_node, grid_x / 64 FROM kernels
        LEFT JOIN markers ON markers.id = capture_marker_id WHERE kernels.name LIKE 'in_graph%'"""
    expected = {(captured_in, node, node + 1) for captured_in in ("lasting", "brief") for node in range(100)}
    for database in (snapshot, tmp_path / "results.db"):
        assert set(rows(database, nodes)) == expected
        assert faults(database) == []


def test_a_graph_under_a_limit_that_is_never_reached(runtime, profile_here):
    run = profile_here(runtime, "--max-spool", "64MB", runtime.program("graphs"), "destroy", 20, 3, 1)
    assert run.rows("SELECT graph_node, count(*) FROM kernels GROUP BY 1") == [
        (node, 3) for node in range(20)
    ]
    assert run.faults == {}


def test_snapshots_while_the_oldest_chunks_are_being_dropped(system_runtime, start_profile, tmp_path):
    job = Served(
        start_profile(system_runtime, "--max-spool", "4MB", system_runtime.program("long_job"), "serve")
    )
    job.order("steps", STEPS)
    job.process.stdin.write(f"steps {10**9}\n")
    job.process.stdin.flush()
    between_waits, deadline = range(0), time.monotonic() + 120
    # On a busy machine the ring may turn once while it is being copied.
    while not between_waits:
        assert time.monotonic() < deadline
        database = rocprof_py.RunningJob(job.pid).snapshot(tmp_path / "now", formats="db").paths[0]
        ((first, last),) = rows(database, "SELECT min(dispatch_index), max(dispatch_index) FROM kernels")
        between_waits = range(first // 1000 * 1000 + 1000, last // 1000 * 1000) if first else range(0)
    numbers = [index for (index,) in rows(database, "SELECT dispatch_index FROM kernels ORDER BY 1")]
    found = dict(zip(numbers, traced_steps(database, job.pid), strict=True))
    assert [found[number] for number in between_waits] == steps(between_waits)
    assert faults(database) == []
    ((window,),) = rows(database, "SELECT value FROM meta WHERE key = 'window'")
    assert "a snapshot" in window and "--max-spool had room" in window


def test_counters_under_a_limit(system_runtime, profile_here):
    options = "--max-spool", "1MB", "--concurrent", "--pmc", "SQ_WAVES"
    run = profile_here(system_runtime, *options, system_runtime.program("long_job"), 8000)
    waves = "SELECT count(*), sum(shared OR value = grid_x / 64) FROM kernels JOIN counters ON kernel_id = id"
    ((counted, right),) = run.rows(waves)
    assert 0 < counted == right == run.value("SELECT count(*) FROM kernels") < 8000
    assert run.faults == {}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--max-spool", "10kB"], "at least 1MB"),
        (["--max-spool", "much"], "is no size"),
        (["--max-spool", "1GB", "--virtual-gpu", "--pmc", "FetchSize,WriteSize,L2CacheHit"], "fit one pass"),
    ],
)
def test_a_bad_limit_is_refused_before_the_app_starts(cli, tmp_path, options, complaint):
    refused = cli(*options, "touch", "ran")
    assert (refused.status, list(tmp_path.iterdir())) == (2, [])
    assert complaint in refused.err


@pytest.mark.parametrize("shares", [(0.5, 0.52), (None, 0.01), (0.98, None)])
def test_a_window_of_a_spool_is_what_filter_cuts_from_the_whole(whole, tmp_path, shares):
    times = whole.column("SELECT begin_ns FROM kernels ORDER BY 1")
    begin, end = (share and times[int(share * STEPS)] + 1 for share in shares)
    rocprof_py.filter_trace(whole.database, tmp_path / "cut", begin=begin, end=end)
    expected = contents(tmp_path / "cut.db")
    assert STEPS / 200 < len(expected["kernels"]) < STEPS / 20
    for index, source in enumerate((whole.spool, whole.database)):
        database = rocprof_py.convert(
            source, tmp_path / str(index), formats="db", begin=begin, end=end
        ).paths[0]
        found = contents(database)
        # A spool also keeps the last calls, whose work ran after the window.
        later = set(found["api"]) - set(expected["api"])
        assert {call[1] for call in later} <= ({"hipLaunchKernel", "hipMemcpyAsync"} if end else set())
        assert found | {"api": [call for call in found["api"] if call not in later]} == expected
        assert faults(database) == []
        assert "failed" not in set(rocprof_py.check(database).status)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--from", "1ms", "--last", "1s"], "give one of them"),
        (["--from", "2ms", "--to", "1ms"], "swap --from and --to"),
        (["--from", "10h"], "after the end of the trace"),
        (["--last", "0"], "above 0"),
        (["--last", "10"], "is no time"),
    ],
)
def test_a_bad_window_is_refused(whole, cli, options, complaint):
    refused = cli("convert", whole.spool, *options)
    assert (refused.status, complaint in refused.err) == (2, True)


@pytest.mark.parametrize("words", [("stress", 1), ("graph_origins", "all"), ("work", "ranges")])
def test_linking_after_each_small_slice_changes_nothing(
    system_runtime, profile_here, monkeypatch, tmp_path, words
):
    program, *arguments = words
    monkeypatch.setattr(outbox, "_RECORDS_WORTH_SETTLING", 10**9)
    run = profile_here(system_runtime, "-d", "kept", system_runtime.program(program), *arguments)
    monkeypatch.setattr(outbox, "_RECORDS_WORTH_SETTLING", 1)
    monkeypatch.setattr(file, "_BATCH_ENTRIES", 1)
    sliced = rocprof_py.convert(tmp_path / "kept", tmp_path / "sliced", formats="db").paths[0]
    assert contents(sliced) == contents(run.database)
    assert faults(sliced) == faults(run.database)
    for view in ("api", "kernels", "memcopies"):
        on_streams = f"""SELECT own.begin_ns, streams.handle, streams.begin_ns, streams.end_ns
            FROM {view} AS own JOIN streams USING (process_id, stream) ORDER BY 1, 2"""
        assert rows(sliced, on_streams) == rows(run.database, on_streams)
    origins = """SELECT k.begin_ns, graph_node, markers.name, markers.begin_ns FROM kernels AS k
        LEFT JOIN markers ON markers.id = capture_marker_id ORDER BY 1, 2"""
    assert rows(sliced, origins) == rows(run.database, origins)


@pytest.fixture
def waiting_app(system_runtime, monkeypatch):
    """A command whose second half runs once the live conversion has stored work, or has given up."""
    monkeypatch.setattr(live_conversion, "_BYTES_WORTH_BEGINNING", 1)
    monkeypatch.setattr(live_conversion, "_LEAST_FREE_BYTES", 0)
    orders = "echo steps 12000; until [ -e go-on ]; do sleep 0.05; done; echo child 9; echo steps 2500"
    return "sh", "-c", f'({orders}) | "$0" serve', system_runtime.program("long_job")


def test_converting_while_the_app_runs_changes_nothing(
    system_runtime, waiting_app, profile_here, monkeypatch, tmp_path
):
    priorities, original = [], TraceWriter.settle

    def settle(writer):
        original(writer)
        priorities.append(os.nice(0))
        (tmp_path / "go-on").touch()

    monkeypatch.setattr(TraceWriter, "settle", settle)
    run = profile_here(system_runtime, "-d", "kept", *waiting_app)
    assert priorities[0] == min(os.nice(0) + 10, 19)
    assert traced_steps(
        run.database, run.value("SELECT min(pid) FROM kernels WHERE dispatch_index > 9")
    ) == steps(range(14_500))
    assert run.faults == {}
    assert sorted(os.listdir(tmp_path)) == ["go-on", "kept", "results.db"]

    monkeypatch.setattr(TraceWriter, "settle", lambda writer: None)
    afterwards = rocprof_py.convert(tmp_path / "kept", tmp_path / "afterwards", formats="db").paths[0]
    assert contents(run.database) == contents(afterwards)


def test_a_live_conversion_that_fails_costs_only_time(
    system_runtime, waiting_app, profile_here, monkeypatch, tmp_path
):
    def fail(reader, may_go_on, original=run_reader.RunReader.catch_up):
        original(reader, may_go_on)
        (tmp_path / "go-on").touch()
        raise OSError("the disk is full")

    monkeypatch.setattr(run_reader.RunReader, "catch_up", fail)
    run = profile_here(system_runtime, *waiting_app)
    assert (run.value("SELECT count(api_id) FROM kernels"), run.faults) == (14_509, {})
    assert sorted(os.listdir(tmp_path)) == ["go-on", "results.db"]
