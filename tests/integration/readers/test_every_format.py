"""One made-up workload in each other profiler's format."""

import gzip
import json

import pytest

import rocprof_py
from benchmarks.foreign import WRITERS
from benchmarks.foreign.json_files import KINETO_BASE_NS
from benchmarks.foreign.workload import CALL_NS, COPY_BYTES, KERNELS, PID, WORKGROUP
from tests.support.foreign import COPIES, LAUNCHES, STEPS, faults_of

TRACERS = [name for name in WRITERS if name != "rocprofiler-compute"]
KERNEL_TIMES = "SELECT name, begin_ns, end_ns FROM kernels ORDER BY begin_ns"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "input").mkdir()
    return tmp_path / "input"


def largest_file(folder):
    return max(folder.iterdir(), key=lambda path: path.stat().st_size)


def expected_kernels(reader, kineto_base=KINETO_BASE_NS):
    base = kineto_base if reader == "kineto" else 0
    launches = LAUNCHES if reader in TRACERS else STEPS
    return [(KERNELS[step.kernel], base + step.begin_ns, base + step.end_ns) for step in launches]


@pytest.mark.parametrize("reader", TRACERS)
def test_calls_kernels_and_copies_are_stored_and_linked(folder, reader):
    trace = rocprof_py.load(WRITERS[reader](folder, STEPS))
    rows = trace.database.rows
    assert (trace.meta["source_format"], faults_of(trace), list(trace.processes.pid)) == (reader, {}, [PID])
    assert rows(KERNEL_TIMES) == expected_kernels(reader)
    links = "SELECT a.name, a.duration_ns, o.begin_ns - a.begin_ns FROM {} o JOIN api a ON a.id = o.api_id"
    assert rows(links.format("kernels")) == [("hipLaunchKernel", CALL_NS, 5000)] * len(LAUNCHES)
    assert rows(links.format("memcopies")) == [("hipMemcpyAsync", CALL_NS, 5000)] * len(COPIES)
    size = None if reader in ("rocprofv2", "rocprofv3-csv") else COPY_BYTES
    assert rows("SELECT direction, bytes FROM memcopies") == [("HtoD", size)] * len(COPIES)
    if reader != "rocprofv2":
        shapes = [(step.blocks * WORKGROUP, WORKGROUP, step.stream, PID) for step in LAUNCHES]
        streams = "3 - stream" if reader == "rpd" else "stream"  # rpd's handles are numbered as they come
        assert (
            rows(f"SELECT grid_size, workgroup_size, {streams}, tid FROM kernels ORDER BY begin_ns") == shapes
        )
        assert set(trace.kernels.gpu) == {2 if reader == "rpd" else 0}


@pytest.mark.parametrize("reader", WRITERS)
def test_gzip_works_and_names_do_not_matter(folder, reader):
    WRITERS[reader](folder, STEPS)
    for index, path in enumerate(sorted(folder.iterdir())):
        (folder / f"file{index}").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    trace = rocprof_py.load(folder)
    assert (trace.database.rows(KERNEL_TIMES), faults_of(trace)) == (expected_kernels(reader), {})
    assert trace.kernels.api_id.count() == (len(LAUNCHES) if reader in TRACERS else 0)


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("reader", WRITERS)
def test_a_cut_file_is_reported_and_gives_no_wrong_record(folder, cli, reader, is_packed):
    WRITERS[reader](folder, STEPS)
    path = largest_file(folder)
    content = gzip.compress(path.read_bytes(), mtime=0) if is_packed else path.read_bytes()
    path.write_bytes(content[: len(content) * 4 // 5])
    done = cli("convert", folder, "--format", "db", "--strict")
    if reader in ("rocpd", "rpd"):
        assert done.status == 2 and f"{path.name} is cut" in done.err
        return
    trace = rocprof_py.load("results.db")
    assert done.status == 1 and {"cut_file", "damaged_gzip"} & set(faults_of(trace))
    # Kineto's base time is at the end of this file, and is lost with it.
    assert set() < set(trace.database.rows(KERNEL_TIMES)) <= set(expected_kernels(reader, kineto_base=0))


@pytest.mark.parametrize("reader", ["rocpd", "rpd"])
def test_a_foreign_database_is_left_as_it_is(folder, reader):
    path = WRITERS[reader](folder, STEPS)
    before = path.read_bytes(), path.stat().st_mtime_ns
    rocprof_py.load(path)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert list(folder.iterdir()) == [path]


@pytest.mark.parametrize(
    "content",
    [b"a,b,c\n1,2,3\n", b'{"name": "a package"}', b"[1, 2]", b"\x89PNG\r\n\x1a\n\0\0", b"SQLite format 3\0"],
)
def test_a_file_of_another_kind_is_refused_in_one_line(cli, tmp_path, content):
    (tmp_path / "kernel_trace.csv").write_bytes(content)
    done = cli("convert", "kernel_trace.csv")
    assert (done.status, done.err.count("\n")) == (2, 1) and "kernel_trace.csv is not a trace" in done.err


def test_every_command_that_takes_a_database_takes_another_format(folder, cli):
    path = WRITERS["rocpd"](folder, STEPS)
    counted = cli("query", path, "SELECT count(*) AS n FROM kernels", "--json")
    assert json.loads(counted.out) == [{"n": len(LAUNCHES)}]
    for command in (
        ("stats", path),
        ("analyze", path),
        ("diff", path, path),
        ("export", path, "-o", "t.pftrace"),
        ("schedule", path, "--as-traced", "-o", "s"),
        ("filter", path, "--kernel", "scale", "-o", "f"),
    ):
        assert cli(*command).status == 0, command
    # The workload's copies use up dispatch ids, which leaves holes among those of its kernels.
    checked = cli("check", path)
    assert checked.status == 1 and "dispatch" in checked.out
