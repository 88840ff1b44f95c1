"""A command line written for rocprof, on a real program."""

from collections import Counter

import pytest

from tests.support.rocm import ROOT
from tests.support.rocprof_text import csv_rows

WITHOUT_PURPOSE = {"--ctx-wait": "on", "--ctx-limit": "5", "--heartbeat": "1", "--obj-tracking": "on"}
FLAGS = """
    --format json --stats --sys-trace --roctx-trace --timestamp on --basenames on --parallel-kernels
    --verbose --cmd-qts on --trace-start on --flush-rate 1s -d data -o out/X.csv
"""
# The example runs 3 rounds on 4 streams, and then adds up.
LAUNCHES = {"smooth": 12, "sharpen": 12, "add_up": 1}


@pytest.fixture(scope="module")
def run(system_runtime, profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    (folder / "input.txt").write_text("pmc : SQ_WAVES\nkernel: sharpen add_up\n")
    program = system_runtime.program(ROOT / "examples" / "streams.hip")
    ignored = [word for pair in WITHOUT_PURPOSE.items() for word in pair]
    return profile(system_runtime, "-i", "input.txt", *FLAGS.split(), *ignored, program, folder=folder)


def calls(run, table):
    return {row["Name"]: int(row["Calls"]) for row in csv_rows(run.folder / "out" / f"X.{table}.csv")}


def test_every_file_is_written(run):
    endings = "csv stats.csv hip_stats.csv hsa_stats.csv copy_stats.csv memcopy_info.csv sysinfo.txt db json"
    assert {path.name for path in (run.folder / "out").iterdir()} == {f"X.{end}" for end in endings.split()}
    assert "gfx90a" in (run.folder / "out" / "X.sysinfo.txt").read_text()


def test_flags_without_purpose_get_a_note(run):
    assert [flag for flag in WITHOUT_PURPOSE if f"note: {flag} has no effect" not in run.err] == []


def test_statistics_count_what_the_program_did(run):
    assert LAUNCHES.items() <= calls(run, "stats").items()
    assert calls(run, "copy_stats") == {"CopyHostToDevice": 12, "CopyDeviceToHost": 13, "FillBuffer": 1}
    assert calls(run, "hip_stats")["hipLaunchKernel"] == sum(LAUNCHES.values())
    assert calls(run, "hsa_stats")["hsa_queue_create"] > 0
    copies = Counter(
        (row["Name"], row["Direction"], row["SrcType"], row["DstType"], row["Async"])
        for row in csv_rows(run.folder / "out" / "X.memcopy_info.csv")
    )
    assert copies == {
        ("hipMemcpyAsync", "HtoD", "pinned", "device", "1"): 12,
        ("hipMemcpyAsync", "DtoH", "device", "pinned", "1"): 12,
        ("hipMemcpy", "DtoH", "device", "pageable", "0"): 1,
    }


def test_dispatch_csv_has_the_kernels_that_the_filter_chose(run):
    rows = csv_rows(run.folder / "out" / "X.csv")
    assert Counter(row["KernelName"] for row in rows) == {"sharpen": 12, "add_up": 1}
    for row in rows:
        assert int(row["SQ_WAVES"]) >= int(row["grd"]) // 64
        assert int(row["DispatchNs"]) < int(row["EndNs"]) == int(row["BeginNs"]) + int(row["DurationNs"])


def test_rocprofs_tables_answer(run):
    def count(table, condition):
        return run.rows(f"SELECT count(*) FROM {table} WHERE {condition}", database=run.folder / "out/X.db")

    assert count("OPS", "Name = 'smooth' AND \"stream-id\" > 0") == [(12,)]
    assert count("COPY", "DurationNs >= 0") == [(26,)]
    assert count("HIP", "Name = 'hipMemcpyAsync' AND args LIKE '%sizeBytes(2097152)%'") == [(24,)]
    assert count("KERN", "SQ_WAVES > 0") == [(13,)]
    assert count("rocTX", "Name = 'filter'") == [(3,)]
