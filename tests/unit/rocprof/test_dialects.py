"""The spellings of each ROCm version, and the records that rocprof's converter loses or dies of."""

import pytest

import rocprof_py
from tests.support.rocprof_text import (
    START,
    async_copy_line,
    call_line,
    dispatch_lines,
    faults,
    launch_line,
    load_files,
    op_line,
    roctx_line,
)

AWKWARD_NAMES = [
    "void walk<int (*)(int) const>(int)",
    "void kernel(float*)",
    "ns::apply<main::{lambda(int)#1}>(a::b)",
    'lit<&(operator"" _km(unsigned long long))>(float*)',
    "C:\\dir) :12",
]


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_kept_whole(tmp_path, name):
    database = load_files(
        tmp_path,
        hip_api_trace=[launch_line(0, name, 1)],
        hcc_ops_trace=[op_line(100, "KernelExecution", 1), op_line(200, name, 0)],
        results=[dispatch_lines(0, f"{name} [clone .kd]", begin=300)],
        roctx_trace=[roctx_line(400, 0, name)],
    )
    assert database.rows("SELECT name FROM kernels UNION ALL SELECT name FROM markers") == [(name,)] * 4


def test_rocm_3_5(tmp_path):
    database = load_files(
        tmp_path,
        hip_api_trace=[
            call_line(0, "hipMalloc(ptr(0x902800000) size(0x400000))"),
            call_line(100, "MARK(name(before (the) copy))"),
            call_line(200, "hipMemcpy(dst(0x902800000) src(0x1482170) size(0x400) kind(1))"),
            call_line(300, "hipModuleLaunchKernel(kernel(f(float*, int)) stream((nil)))"),
        ],
        hcc_ops_trace=[
            f"{START + 210}:{START + 240} 0:0 hcMemcpyHostToDevice:3",
            f"{START + 400}:{START + 500} 0:0 hcCommandKernel:4",
        ],
        roctx_trace=[f'{START} 7:7 1:"step"', f'{START + 900} 7:7 2:""'],
    )
    assert database.rows("SELECT name, pid, stream FROM kernels") == [("f(float*, int)", 7, 0)]
    assert database.rows("SELECT bytes, direction, dst_type FROM memcopies") == [(1024, "HtoD", "device")]
    assert database.rows("SELECT name, duration_ns FROM markers") == [("step", 900)]
    assert faults(database) == []


def test_copies_before_rocm_5_3_are_counted_in_each_process(tmp_path):
    def calls(pid):
        copies = [f"hsa_amd_memory_async_copy(0x1, 1, 0x2, 2, {pid * n}, 0, 0, 3) = 0" for n in (10, 100)]
        return [call_line(100 * n, text, pid=pid) for n, text in enumerate(["hsa_init() = 0", *copies])]

    copies = [async_copy_line(1000 + n, n, pid=pid) for pid in (7, 8) for n in (0, 1)]
    database = load_files(tmp_path, stdout=[*copies, *calls(7), *calls(8)])
    sql = "SELECT pid, tid, bytes FROM memcopies ORDER BY pid, begin_ns"
    assert database.rows(sql) == [(7, 7, 70), (7, 7, 700), (8, 8, 80), (8, 8, 800)]


def test_call_without_an_id_among_calls_with_ids_gets_none(tmp_path):
    lines = [call_line(0, "hipInit(flags=0)", 2), call_line(100, "MARK(name(x))"), launch_line(200, "k()", 3)]
    database = load_files(tmp_path, hip_api_trace=lines)
    assert database.rows("SELECT correlation_id FROM api") == [(2,), (None,), (3,)]


def test_text_with_line_ends(tmp_path):
    database = load_files(
        tmp_path,
        roctx_trace=[roctx_line(0, 1, "two\n\nlines"), roctx_line(50, 2), "?"],
        hip_api_trace=[call_line(0, 'hipGetDeviceProperties(props={luid="a\nb"}, device=0)', 1)],
    )
    assert database.rows("SELECT name, duration_ns FROM markers") == [("two\n\nlines", 50)]
    assert database.rows("SELECT args FROM api") == [('props={luid="a\nb"}, device=0',)]
    assert faults(database) == [("not_a_record", "roctx_trace.txt", 5)]


def test_unpaired_ranges_and_equal_range_ids_of_two_processes(tmp_path):
    events = [
        roctx_line(0, 2),
        roctx_line(10, 1, "never closed"),
        roctx_line(20, 1, "closed"),
        roctx_line(30, 2),
        roctx_line(40, 3, "mine", range_id=1),
        roctx_line(41, 3, "theirs", range_id=1, pid=8),
        roctx_line(50, 4, range_id=1, tid=9),
        roctx_line(61, 4, range_id=1, pid=8),
    ]
    database = load_files(
        tmp_path,
        roctx_trace=events,
        hip_api_trace=[launch_line(100, "k()", 1)],
        hcc_ops_trace=[op_line(200, "k", 1)],
    )
    ranges = database.rows("SELECT name, duration_ns FROM markers ORDER BY begin_ns")
    assert ranges == [("never closed", None), ("closed", 10), ("mine", 10), ("theirs", 20)]
    assert database.rows('SELECT "roctx-range" FROM OPS') == [("never closed",)]
    assert {code for code, _, _ in faults(database)} == {"unclosed_range", "unmatched_range_end"}


def test_counter_names_and_values_of_every_shape(tmp_path):
    counters = {"SQ:4": 1, "TCC_HIT[3]": 2**63 - 1, "TA[1]:7": -3, "Busy": "13.5000000000", "Ratio": "-nan"}
    text = dispatch_lines(0, "k", counters) + "\n  SQ:4 (1)"
    database = load_files(tmp_path, results=[text, dispatch_lines(1, "k", {"Busy": 2})])
    assert database.rows("SELECT name, quote(value) FROM counters ORDER BY kernel_id, name") == [
        ("Busy", "13.5"),
        ("Ratio", "NULL"),
        ("SQ:4", "1"),
        ("TA[1]:7", "-3"),
        ("TCC_HIT[3]", str(2**63 - 1)),
        ("Busy", "2"),
    ]
    assert database.rows("SELECT begin_ns FROM kernels") == [(None,), (None,)]


@pytest.mark.parametrize(
    ("label", "cpus", "gpus", "devices", "expected"),
    [
        ("KernelExecution", 2, 4, [2, 3], [2, 3]),
        ("k", 2, 4, [2, 3], [0, 1]),
        ("KernelExecution", 2, 2, [3], [1]),
        ("k", 1, 2, [4, 6], [0, 1]),
        ("k", 0, 0, [4], [4]),
    ],
)
def test_gpus_count_from_0_where_the_handles_allow(tmp_path, label, cpus, gpus, devices, expected):
    handles = [f"{n + 1:#x} agent {kind}" for n, kind in enumerate(["cpu"] * cpus + ["gpu"] * gpus)]
    ops = [op_line(device, label, 1, device=device) for device in devices]
    database = load_files(tmp_path, hsa_handles=handles, hcc_ops_trace=ops)
    assert database.rows("SELECT gpu FROM kernels ORDER BY begin_ns") == [(gpu,) for gpu in expected]


def test_what_rocm_3_8_printed_before_a_call_filled_it_in_is_not_believed(tmp_path):
    database = load_files(
        tmp_path,
        hip_api_trace=[
            call_line(0, "hipMalloc(ptr=0x7ffd1233, size=4096)"),
            call_line(
                100, "__hipPopCallConfiguration(gridDim=, blockDim=, sharedMem=140, stream=0x7ffd1234)"
            ),
            launch_line(200, "k()", stream="0x50"),
        ],
        hcc_ops_trace=[op_line(300, "KernelExecution", 3)],
    )
    assert database.rows("SELECT stream, handle FROM streams") == [(1, 0x50)]
    assert database.rows("SELECT stream FROM kernels") == [(1,)]
    assert database.rows("SELECT * FROM allocations") == []


def test_op_with_colons_in_its_name(tmp_path):
    database = load_files(tmp_path, hcc_ops_trace=[op_line(0, "ns::step:2", 5, pid=9)])
    assert database.rows("SELECT name, correlation_id, pid FROM kernels") == [("ns::step:2", 5, 9)]


def test_missing_counter_in_a_csv_is_no_fault(tmp_path):
    (tmp_path / "a.csv").write_text('Index,KernelName,pid,A,B\n0,"k",7,None,2\n')
    database = rocprof_py.load(tmp_path / "a.csv").database
    assert (database.rows("SELECT name, value FROM counters"), faults(database)) == ([("B", 2)], [])


def test_call_that_ends_before_it_begins_is_kept_and_reported(tmp_path):
    database = load_files(tmp_path, hip_api_trace=[call_line(100, "hipInit(flags=0)", 1, length=-5)])
    assert database.rows("SELECT duration_ns FROM api") == [(-5,)]
    assert faults(database) == [("call_reversed", None, None)]
