"""The files and flags that scripts written for rocprof rely on."""

import json

import pytest

import rocprof_py
from tests.support.rocprof_text import (
    START,
    call_line,
    csv_rows,
    dispatch_lines,
    launch_line,
    op_line,
    roctx_line,
    write_files,
)
from tests.support.traces import build_trace, call, op

PROPERTIES = (
    "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,"
    "arch_vgpr,accum_vgpr,sgpr,wave_size,sig,obj"
)
TIMES = ["DispatchNs", "BeginNs", "EndNs", "CompleteNs", "DurationNs"]
SCALE = "void ns::scale<float>(float*, int)"


@pytest.fixture
def counted_run(tmp_path):
    dispatches = [
        dispatch_lines(1, '=cmd("x")', {"Z": 2**60 + 1, "Busy": "0.2500000000"}, begin=500),
        dispatch_lines(0, f"{SCALE} [clone .kd]", {"Z": 5}, begin=100),
    ]
    return write_files(tmp_path / "run", results=dispatches)


def test_dispatch_csv_has_rocprofs_columns_sorted_by_index(cli, counted_run):
    assert cli("convert", counted_run, "-o", "X.csv", "--format", "csv").status == 0
    first, second = csv_rows("X.csv")
    assert list(first) == [*PROPERTIES.split(","), "Z", "Busy", *TIMES]
    assert list(first.values())[:8] == ["0", f"{SCALE} [clone .kd]", "0", "1", "0", "7", "7", "1024"]
    assert [int(first[name]) for name in TIMES] == [START + 90, START + 100, START + 200, START + 220, 100]
    assert [(row["Z"], row["Busy"]) for row in (first, second)] == [("5", ""), (str(2**60 + 1), "0.25")]
    assert rocprof_py.load("X.db").database.columns_of("KERN") == list(first)


def test_no_name_starts_a_formula(cli, counted_run):
    cli("convert", counted_run, "--format", "csv")
    assert csv_rows("results.csv")[1]["KernelName"] == '\'=cmd("x")'
    assert '\'=cmd("x")' in [row["Name"] for row in csv_rows("results.stats.csv")]


def test_timestamp_off_leaves_out_the_times(cli, counted_run):
    cli("convert", counted_run, "--format", "csv", "--timestamp", "off")
    assert list(csv_rows("results.csv")[0])[-1] == "Busy"


def test_basenames_shortens_names_everywhere(cli, counted_run):
    cli("convert", counted_run, "--format", "csv", "--basenames", "on")
    assert csv_rows("results.csv")[0]["KernelName"] == "scale"
    assert "scale" in [row["Name"] for row in csv_rows("results.stats.csv")]
    kernels = rocprof_py.load("results.db").database.rows(
        "SELECT name, symbol FROM kernels WHERE dispatch_index = 0"
    )
    assert kernels == [("scale", SCALE)]


def test_memcopy_info_has_the_times_and_types_of_the_copy(cli, tmp_path):
    calls = [
        call_line(0, "hipHostMalloc(ptr=0x1000, size=4096, flags=0)", 1),
        call_line(100, "hipMemcpyAsync(dst=0x9000, src=0x1000, sizeBytes=4096, kind=1, stream=0)", 2),
        call_line(200, "hipMemset(dst=0x9000, value=0, sizeBytes=8)", 3),
    ]
    ops = [op_line(1000, "CopyHostToDevice", 2, length=300), op_line(2000, "FillBuffer", 3)]
    cli("convert", write_files(tmp_path / "run", hip_api_trace=calls, hcc_ops_trace=ops), "--format", "csv")
    assert (tmp_path / "results.memcopy_info.csv").read_text().splitlines() == [
        '"BeginNs","EndNs","pid","tid","Name","Direction","SrcType","DstType","Size","BW","Async"',
        f'{START + 1000},{START + 1300},7,7,"hipMemcpyAsync","HtoD","pinned","device",4096,13653.33,1',
    ]


def test_hip_view_spells_arguments_as_rocprof_does(tmp_path):
    run = write_files(
        tmp_path,
        hip_api_trace=[launch_line(0, "k(int)", 1, stream="0x7f50")],
        hcc_ops_trace=[op_line(99, "k", 1)],
    )
    assert rocprof_py.load(run).database.scalar("SELECT args FROM HIP") == (
        "( kernel(k(int)) function_address(0x10) numBlocks({z(1) y(2) x(3}) dimBlocks({z(1) y(1) x(64}) "
        "sharedMemBytes(0) stream(1))"
    )


def test_kernels_of_other_sources_get_every_file(cli, tmp_path):
    launch = call("hipLaunchKernel", 10, 20, 1)
    build_trace(tmp_path / "in.db", calls=[launch], ops=[op("_Z5scalePf.kd", 30, 70, 1)]).close()
    cli("convert", "in.db", "--format", "csv")
    (row,) = csv_rows("results.csv")
    assert [row[name] for name in ("KernelName", *TIMES)] == ["scale(float*)", "10", "30", "70", "70", "40"]
    assert (tmp_path / "results.stats.csv").read_text().splitlines()[1] == '"scale(float*)",1,40,40,100.0'
    assert (tmp_path / "results.sysinfo.txt").read_text().startswith("CMD: rocminfo\n")
    assert csv_rows("results.copy_stats.csv") == []


def test_tables_of_our_earlier_run_go_but_no_others(cli, counted_run, tmp_path):
    calls = write_files(tmp_path / "calls", hip_api_trace=[call_line(0, "hipInit(flags=0)", 1)])
    (tmp_path / "X.csv").write_text("the user's own")
    cli("convert", calls, "-o", "X")
    assert (tmp_path / "X.csv").read_text() == "the user's own"
    cli("convert", counted_run, "-o", "Y")
    cli("convert", calls, "-o", "Y")
    assert [path.name for path in tmp_path.glob("Y*.csv")] == ["Y.hip_stats.csv"]


def test_merge_traces_writes_results_into_the_folder(cli, tmp_path):
    for pid in (7, 8):
        files = {f"{pid}_hip_api_trace": [call_line(0, "hipInit(flags=0)", 1, pid=pid)]}
        write_files(tmp_path / "data" / f"rpl_data_1_{pid}" / "input_results_1", **files)
    assert cli("--merge-traces", "-o", "merged", "data").status == 0
    assert [(row["Name"], row["Calls"]) for row in csv_rows("merged/results.hip_stats.csv")] == [
        ("hipInit", "2")
    ]


def test_roctx_rename_changes_the_timeline_and_not_the_statistics(cli, tmp_path):
    run = write_files(
        tmp_path / "run",
        roctx_trace=[roctx_line(0, 1, "step"), roctx_line(100, 2)],
        hip_api_trace=[launch_line(10, "inside()", 1), launch_line(200, "outside()", 2)],
        hcc_ops_trace=[op_line(300, "inside", 1), op_line(500, "outside", 2)],
    )
    assert cli("convert", run, "--roctx-rename").status == 0
    events = json.loads((tmp_path / "results.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "kernel"] == ["step", "outside()"]
    assert [row["Name"] for row in csv_rows("results.stats.csv")] == ["inside()", "outside()"]


def test_statistics_count_the_markers_that_rocprof_counts(cli, tmp_path):
    calls = ["hipEventRecord(event=0x1, stream=0)", "hipStreamWaitEvent(stream=0, event=0x1, flags=0)"]
    run = write_files(
        tmp_path / "run",
        hip_api_trace=[call_line(100 * number, text, number) for number, text in enumerate(calls, 1)],
        hcc_ops_trace=[op_line(500, "Marker", number, length=10**number) for number in (1, 2, 3)],
    )
    cli("convert", run)
    assert [list(row.values()) for row in csv_rows("results.stats.csv")] == [
        ["<barrier packet>", "1", "100", "100", "100.0"]
    ]
    assert len(rocprof_py.load("results.db").barriers) == 3
