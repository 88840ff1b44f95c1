"""Real traces, against what rocprof's converter made of them."""

import gzip
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import rocprof_py
from tests.support.rocprof_text import csv_rows, faults

HIPKITTENS = "hipkittens-sys-trace/rpl_data_250305_044740_1291"
# The folder of rocprof's own results for each input, and the files in which its converter was wrong.
REFERENCES = {
    HIPKITTENS: ("expected", ()),
    "laplacian-outputs/results.csv": ("expected", ()),
    "laplacian-outputs/results.db": ("expected", ()),
    "roctracer-3.5-kfd/raw": ("expected", ()),
    "roctracer-3.5-hsa-copy/raw": ("expected", ("copy_stats",)),  # a row for each copy
    "roctracer-3.5-sys/raw": ("expected", ("stats",)),  # commas in the kernel's name became brackets
    "roctracer-3.8-hip-period/raw": ("expected-6.2.2", ()),
    "roctracer-3.8-sys/raw": ("expected-6.2.2", ()),
    "roctracer-3.8-sys-hsa/raw": ("expected-6.2.2", ()),
    "roctracer-4.2-hip/raw": ("expected-6.2.2", ()),
    "roctracer-5.3-hsa/raw": ("expected", ()),
    "roctracer-5.3-sys/raw": ("expected-without-roctx", ()),
    "roctracer-6.0-sys/raw": ("expected", ()),
}
# Lines of the raw files: calls, ops and copies, and the marks and ranges that the ROCTx lines make.
COUNTS = {
    "roctracer-3.5-hsa-copy": (4112, 1, 0),
    "roctracer-3.5-kfd": (1004, 0, 0),
    "roctracer-3.5-sys": (5130, 200, 400),
    "roctracer-3.8-hip-period": (249, 28, 0),
    "roctracer-3.8-sys": (4858, 300, 400),
    "roctracer-3.8-sys-hsa": (8485, 200, 400),
    "roctracer-4.2-hip": (705, 300, 0),
    "roctracer-5.3-hsa": (61, 0, 0),
    "roctracer-5.3-roctx": (0, 0, 6),
    "roctracer-5.3-sys": (4436, 300, 500),
    "roctracer-6.0-sys": (6666, 300, 500),
}
# rocprof renumbers stream handles, splits the default stream, and ends a start/stop range 1 ns late.
DIFFERING = {
    "HIP": ["args"],
    "HSA": [],
    "OPS": ["stream-id", "__lane"],
    "COPY": [],
    "rocTX": ["Index", "EndNs"],
}
CONTENT = (
    "SELECT begin_ns, end_ns, tid, name FROM api",
    "SELECT begin_ns, end_ns, tid, stream, grid_size FROM kernels",
    "SELECT begin_ns, end_ns, tid, stream, bytes, direction FROM memcopies",
    "SELECT begin_ns, end_ns, tid FROM barriers",
)


@pytest.fixture
def legacy(corpus):
    return corpus / "legacy"


def content(database):
    return [Counter(database.rows(sql)) for sql in CONTENT]


def by_name(path):
    return {row["Name"]: row for row in csv_rows(path)}


@pytest.mark.parametrize("source", REFERENCES)
def test_statistics_equal_rocprofs(legacy, tmp_path, source):
    folder, wrong = REFERENCES[source]
    rocprof_py.convert(legacy / source, tmp_path / "results", formats="csv")
    theirs = [
        path
        for path in (legacy / source).parent.glob(f"{folder}/*stats.csv")
        if path.suffixes[0][1:] not in wrong
    ]
    assert theirs
    for path in theirs:
        assert by_name(tmp_path / path.name) == by_name(path), path.name
        totals = [[row["TotalDurationNs"] for row in csv_rows(file)] for file in (tmp_path / path.name, path)]
        assert totals[0] == totals[1]


@pytest.mark.parametrize("name", COUNTS)
def test_raw_files_capture_and_database_give_the_same_trace(legacy, name):
    calls, ops, markers = COUNTS[name]
    raw = rocprof_py.load(legacy / name).database
    counts = ("count(*) FROM api", "count(api_id) FROM op", "count(end_ns) FROM markers")
    assert [raw.scalar(f"SELECT {count}") for count in counts] == [calls, ops, markers]
    for path in [legacy / name / "stdout.txt.gz", *legacy.glob(f"{name}/expected/results.db*")]:
        other = rocprof_py.load(path).database
        assert content(other) == content(raw), path
        assert other.scalar("SELECT count(end_ns) FROM markers") == markers
        assert faults(other) == faults(raw)


@pytest.mark.parametrize("table", DIFFERING)
def test_views_equal_rocprofs_tables(legacy, tmp_path, table):
    (tmp_path / "theirs.db").write_bytes(
        gzip.decompress((legacy / "roctracer-6.0-sys/expected/results.db.gz").read_bytes())
    )
    ours = rocprof_py.load(legacy / "roctracer-6.0-sys/raw").database
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as theirs:
        columns = [column[0] for column in theirs.execute(f"SELECT * FROM {table}").description]
        assert ours.columns_of(table) == columns
        sql = "SELECT {} FROM {}".format(
            ", ".join(f'"{name}"' for name in columns if name not in DIFFERING[table]), table
        )
        assert Counter(ours.rows(sql)) == Counter(theirs.execute(sql))


def test_dispatch_csv_is_written_back_byte_for_byte(legacy, tmp_path):
    rocprof_py.convert(legacy / "laplacian-outputs", tmp_path / "results", formats="csv")
    for name in ("results.csv", "results.sysinfo.txt"):
        assert (tmp_path / name).read_bytes() == (legacy / "laplacian-outputs" / name).read_bytes()


def test_omniperf_passes_make_one_kernel_per_dispatch(legacy):
    folder = legacy / "omniperf-5.1-counters"
    database = rocprof_py.load(folder).database
    times = [(int(row["BeginNs"]), int(row["EndNs"])) for row in csv_rows(folder / "timestamps.csv")]
    assert len(times) == 167
    assert database.rows("SELECT begin_ns, end_ns FROM kernels ORDER BY dispatch_index") == times
    fetches = [(int(row["SQ_IFETCH"]),) for row in csv_rows(folder / "SQ_IFETCH_LEVEL.csv")]
    assert database.rows('SELECT SQ_IFETCH FROM KERN ORDER BY "Index"') == fetches


def test_virtual_gpu_sets_keep_and_link_every_record(legacy):
    for folder in (legacy / "virtual-gpu").iterdir():
        text = b"".join(
            path.read_bytes() for name in ("ops_trace", "copy_trace") for path in folder.glob(f"*{name}.txt")
        )
        dispatches = sum(path.read_bytes().count(b"dispatch[") for path in folder.glob("*results.txt"))
        database = rocprof_py.load(folder).database
        work = text.count(b"\n") + dispatches
        linked = 0 if folder.name.endswith("pmc") else work
        assert database.rows("SELECT count(*), count(api_id) FROM op") == [(work, linked)], folder


def test_empty_run_is_refused(legacy, cli, tmp_path):
    outcome = cli("convert", legacy / "empty-run")
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "no usable record" in outcome.err


def test_rocm_6_sample_has_all_300_arrows_on_the_right_calls(legacy, tmp_path, perfetto):
    rocprof_py.convert(legacy / "roctracer-6.0-sys/raw", tmp_path / "out", formats="json")
    arrows = perfetto.assert_equals_database(tmp_path / "out.json", tmp_path / "out.db").launch_arrows()
    assert Counter((start.name, end.name) for start, end in arrows) == {
        ("hipLaunchKernel", "matrixTranspose(float*, float*, int)"): 100,
        ("hipMemcpy", "CopyHostToDevice"): 100,
        ("hipMemcpy", "CopyDeviceToHost"): 100,
    }


def test_skewed_clock_gives_forward_arrows_and_a_diagnostic(legacy, tmp_path, perfetto):
    database = rocprof_py.convert(legacy / HIPKITTENS, tmp_path / "out", formats="json").trace.database
    arrows = perfetto.assert_equals_database(tmp_path / "out.json", tmp_path / "out.db").launch_arrows()
    assert [start.begin <= end.begin for start, end in arrows] == [True] * 55
    assert database.scalar("SELECT count FROM diagnostics WHERE code = 'op_before_call'") == 31
    assert database.rows("SELECT DISTINCT gpu FROM kernels") == [(0,)]
