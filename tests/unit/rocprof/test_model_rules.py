"""The seven rules of the model, each on rocprof's text."""

import pytest

import rocprof_py
from tests.support.rocprof_text import (
    START,
    async_copy_line,
    call_line,
    csv_rows,
    faults,
    launch_line,
    load_files,
    op_line,
    write_files,
)

DEVICE, OTHER_DEVICE, PINNED, MANAGED, PAGEABLE = (f"0x7f{n}000000" for n in range(5))
ALLOCATIONS = [
    call_line(0, f"hipMalloc(ptr={DEVICE}, size=65536)", 1),
    call_line(100, f"hipMallocAsync(dev_ptr={OTHER_DEVICE}, size=65536, stream=0)", 2),
    call_line(200, f"hipHostMalloc(ptr={PINNED}, size=65536, flags=0)", 3),
    call_line(300, f"hipMallocManaged(dev_ptr={MANAGED}, size=65536, flags=1)", 4),
]
UP, DOWN, ACROSS = (
    f"dst={DEVICE}, src={PAGEABLE}",
    f"dst={PINNED}, src={DEVICE}",
    f"dst={DEVICE}, src={OTHER_DEVICE}",
)
UPLOAD, DOWNLOAD, ON_DEVICE = (
    ("HtoD", "pageable", "device"),
    ("DtoH", "device", "pinned"),
    ("DtoD", "device", "device"),
)
VOLUME = f"srcPtr={{ptr={PAGEABLE}}}, dstPtr={{ptr={DEVICE}}}, extent={{depth=2, height=3, width=4}}"
DRIVER_ENDS = f"srcHost={PAGEABLE}, srcDevice=0, dstHost=0, dstDevice={DEVICE}"
COPIES = {
    f"hipMemcpy({UP}, sizeBytes=11, kind=1)": (11, *UPLOAD),
    f"hipMemcpy({DOWN}, sizeBytes=12, kind=4)": (12, *DOWNLOAD),
    f"hipMemcpy(dst={PINNED}, src={PAGEABLE}, sizeBytes=13, kind=0)": (13, "HtoH", "pageable", "pinned"),
    f"hipMemcpy(dst={DEVICE}, src={MANAGED}, sizeBytes=13, kind=1)": (13, "HtoD", "managed", "device"),
    f"hipMemcpyAsync({DOWN}, sizeBytes=14, kind=2, stream=0)": (14, *DOWNLOAD),
    f"hipMemcpyWithStream({UP}, sizeBytes=15, kind=1, stream=0)": (15, *UPLOAD),
    f"hipMemcpyHtoD({UP}, sizeBytes=16)": (16, *UPLOAD),
    f"hipMemcpyDtoHAsync({DOWN}, sizeBytes=17, stream=0)": (17, *DOWNLOAD),
    f"hipMemcpyDtoD({ACROSS}, sizeBytes=18)": (18, *ON_DEVICE),
    f"hipMemcpyToSymbol(symbol=0x204050, src={PAGEABLE}, sizeBytes=19, offset=0, kind=1)": (19, *UPLOAD),
    f"hipMemcpyFromSymbol(dst={PINNED}, symbol=0x204050, sizeBytes=20, offset=0, kind=2)": (20, *DOWNLOAD),
    f"hipMemcpyPeer(dst={DEVICE}, dstDeviceId=1, src=0x99, srcDeviceId=0, sizeBytes=21)": (21, *ON_DEVICE),
    f"hipMemcpy2D({UP}, dpitch=64, spitch=64, width=5, height=7, kind=1)": (35, *UPLOAD),
    f"hipMemcpy2DFromArray(dst={PINNED}, dpitch=8, src=0x55, width=4, height=9, kind=2)": (36, *DOWNLOAD),
    f"hipMemcpyToArray(dst=0x55, wOffset=0, hOffset=0, src={PAGEABLE}, count=22, kind=1)": (22, *UPLOAD),
    f"hipMemcpyAtoH(dst={PINNED}, srcArray=0x55, srcOffset=0, count=23)": (23, *DOWNLOAD),
    f"hipMemcpy3D(p={{kind=1, {VOLUME}}})": (24, *UPLOAD),
    f"hipMemcpyParam2D(pCopy={{Height=5, WidthInBytes=5, {DRIVER_ENDS}}})": (25, *UPLOAD),
    f"hipDrvMemcpy3D(pCopy={{Depth=3, Height=3, WidthInBytes=3, {DRIVER_ENDS}}})": (27, *UPLOAD),
}
MEMSETS = {
    f"hipMemset(dst={DEVICE}, value=1, sizeBytes=10)": (10, 1),
    f"hipMemsetAsync(dst={DEVICE}, value=2, sizeBytes=11, stream=0)": (11, 2),
    f"hipMemsetD8(dest={DEVICE}, value=3, count=12)": (12, 3),
    f"hipMemsetD16(dest={DEVICE}, value=4, count=13)": (26, 4),
    f"hipMemsetD32Async(dst={DEVICE}, value=5, count=14, stream=0)": (56, 5),
    f"hipMemset2D(dst={DEVICE}, pitch=64, value=6, width=3, height=5)": (15, 6),
    f"hipMemset3D(pitchedDevPtr={{ptr={DEVICE}}}, value=7, extent={{depth=2, height=2, width=4}})": (16, 7),
}
HANDLES = ["0x10 agent cpu", "0x11 pool cpu", "0x20 agent gpu", "0x30 agent gpu", "0x31 pool gpu"]


def one_op_for_each(calls, label):
    numbered = list(enumerate(calls, 10))
    return {
        "hip_api_trace": ALLOCATIONS + [call_line(1000 * n, text, n) for n, text in numbered],
        "hcc_ops_trace": [op_line(1000 * n + 10, label, n) for n, _ in numbered],
    }


def links(database, view):
    sql = f"SELECT op.name, api.name, api.correlation_id FROM {view} op LEFT JOIN api ON api.id = op.api_id"
    return database.rows(f"{sql} ORDER BY op.begin_ns")


def test_rule_1_ids_come_from_the_record_and_belong_to_its_process(tmp_path):
    database = load_files(
        tmp_path,
        hip_api_trace=[
            launch_line(0, "a()", 90),
            launch_line(100, "b()", 1),
            launch_line(200, "c()", 90, pid=8),
        ],
        hcc_ops_trace=[
            op_line(300, "KernelExecution", 90, pid=8),
            op_line(400, "KernelExecution", 1),
            op_line(500, "KernelExecution", 90),
        ],
        hsa_api_trace=[call_line(600, "hsa_amd_memory_async_copy(0x1, 1, 0x2, 2, 64, 0, 0, 3) = 0", 41)],
        async_copy_trace=[async_copy_line(700, 41)],
    )
    assert database.rows("SELECT name, pid, correlation_id FROM kernels ORDER BY begin_ns") == [
        ("c()", 8, 90),
        ("b()", 7, 1),
        ("a()", 7, 90),
    ]
    assert links(database, "memcopies") == [("async-copy", "hsa_amd_memory_async_copy", 41)]


def test_rule_2_ops_that_share_an_id_stay_distinct(tmp_path):
    database = load_files(
        tmp_path,
        hip_api_trace=[call_line(0, f"hipMemcpyAsync({UP}, sizeBytes=8, kind=1, stream=0)", 5)],
        hcc_ops_trace=[
            op_line(100, "CopyHostToDevice", 5),
            op_line(100, "CopyHostToDevice", 5, length=150),
            op_line(300, "CopyHostToDevice", 5),
            op_line(300, "CopyHostToDevice", 5, queue=1),
        ],
    )
    assert links(database, "memcopies") == [("CopyHostToDevice", "hipMemcpyAsync", 5)] * 4
    assert database.scalar("SELECT count(DISTINCT id) FROM memcopies") == 4


def test_rule_3_every_copy_form_links_with_bytes_direction_and_types(tmp_path):
    database = load_files(tmp_path, **one_op_for_each(COPIES, "CopyHostToDevice"))
    found = database.rows("SELECT bytes, direction, src_type, dst_type FROM memcopies ORDER BY begin_ns")
    assert dict(zip(COPIES, found, strict=True)) == COPIES
    assert [name for _, name, _ in links(database, "memcopies")] == [text.split("(")[0] for text in COPIES]
    is_async = database.rows("SELECT is_async FROM memcopies ORDER BY begin_ns")
    assert is_async == [("Async" in text,) for text in COPIES]


def test_rule_3_a_graph_launch_owns_work_of_every_kind(tmp_path):
    labels = ["first", "CopyDeviceToDevice", "FillBuffer", "second(int)"]
    database = load_files(
        tmp_path,
        hip_api_trace=[call_line(0, "hipGraphLaunch(graphExec=0x1, stream=0x50)", 3)],
        hcc_ops_trace=[op_line(100 * n, label, 3) for n, label in enumerate(labels, 1)],
    )
    linked = [row for view in ("kernels", "memcopies", "memsets") for row in links(database, view)]
    assert linked == [(labels[n], "hipGraphLaunch", 3) for n in (0, 3, 1, 2)]


@pytest.mark.parametrize("name", ["CopyRows", "FillHalo", "advectMarkers", "FillBuffer", "Marker"])
def test_rule_3_a_kernel_is_a_kernel_whatever_its_name(tmp_path, name):
    database = load_files(
        tmp_path, hip_api_trace=[launch_line(0, f"{name}(int)", 1)], hcc_ops_trace=[op_line(100, name, 1)]
    )
    assert links(database, "kernels") == [(f"{name}(int)", "hipLaunchKernel", 1)]


def test_rule_4_markers_are_barriers_and_need_no_call(tmp_path):
    database = load_files(
        tmp_path,
        hip_api_trace=[launch_line(0, "a()", 1), call_line(100, "hipEventRecord(event=0x1, stream=0)", 2)],
        hcc_ops_trace=[
            op_line(200, "Marker", 0),
            op_line(300, "Marker", 1),
            op_line(400, "KernelExecution", 1),
            op_line(500, "Marker", 2),
            op_line(600, "InternalMarker", 77),
        ],
    )
    assert [call for _, call, _ in links(database, "barriers")] == [
        None,
        "hipLaunchKernel",
        "hipEventRecord",
        None,
    ]
    assert links(database, "kernels") == [("a()", "hipLaunchKernel", 1)]
    assert faults(database) == []


def test_rule_5_a_memset_is_a_kind_of_copy(tmp_path):
    run = write_files(tmp_path / "run", **one_op_for_each(MEMSETS, "FillBuffer"))
    database = rocprof_py.convert(run, tmp_path / "out", formats="csv").trace.database
    assert database.rows("SELECT bytes, value FROM memsets ORDER BY begin_ns") == list(MEMSETS.values())
    assert database.scalar("SELECT count(*) FROM memcopies") == 0
    assert database.rows("SELECT Name FROM COPY") == [("FillBuffer",)] * len(MEMSETS)
    statistics = csv_rows(tmp_path / "out.copy_stats.csv")
    assert [(row["Name"], int(row["Calls"])) for row in statistics] == [("FillBuffer", len(MEMSETS))]


def test_rule_6_hip_memory_types_follow_the_allocations_of_the_moment(tmp_path):
    copy = f"hipMemcpy(dst={DEVICE}, src={int(PINNED, 16) + 4096:#x}, sizeBytes=8, kind=1)"
    database = load_files(
        tmp_path,
        hip_api_trace=[
            *ALLOCATIONS,
            call_line(1000, copy, 5),
            call_line(2000, f"hipHostFree(ptr={PINNED})", 6),
            call_line(3000, copy, 7),
        ],
        hcc_ops_trace=[op_line(1010, "CopyHostToDevice", 5), op_line(3010, "CopyHostToDevice", 7)],
    )
    assert database.rows("SELECT src_type FROM memcopies ORDER BY begin_ns") == [("pinned",), ("pageable",)]
    assert database.rows("SELECT kind, end_ns FROM allocations ORDER BY begin_ns") == [
        ("device", None),
        ("device", None),
        ("pinned", START + 2050),
        ("managed", None),
    ]


def test_rule_6_hsa_memory_types_come_from_the_agents(tmp_path):
    # The data pointers are the agents' handles the wrong way round, and must not count.
    calls = [
        "hsa_amd_memory_async_copy(0x10, {handle=48}, 0x30, {handle=16}, 64, 0, 0, {handle=5}) = 0",
        "hsa_amd_memory_async_copy(0x1, <agent 0x10>, 0x2, <agent 0x20>, <uint64_t 0x80>, 0, 0, 5) = 0",
        "hsa_amd_memory_async_copy_on_engine(0x1, 48, 0x2, 32, 256, 0, 0, 5, 1, 0) = 0",
        "hsa_amd_memory_async_copy_rect(1, 2, 3, 4, 5, {z=2, y=3, x=4}, {handle=48}, 2, 0, 0, 5) = 0",
        "hsa_amd_memory_pool_allocate({handle=49}, 4096, 0, 0x7ffc0000) = 0",
        "hsa_amd_memory_pool_allocate({handle=17}, 8192, 0, 0x7ffc0000) = 0",
        "hsa_amd_memory_pool_allocate({handle=17}, 1, 0, 0x7ffc0000) = 4104",
    ]
    database = load_files(
        tmp_path,
        hsa_handles=HANDLES,
        hsa_api_trace=[call_line(1000 * n, text, n) for n, text in enumerate(calls, 1)],
        async_copy_trace=[async_copy_line(1000 * n + 10, n) for n in range(1, 5)],
    )
    assert database.rows(
        "SELECT bytes, direction, src_type, dst_type, gpu FROM memcopies ORDER BY begin_ns"
    ) == [
        (64, "HtoD", "pinned", "device", 1),
        (128, *DOWNLOAD, 0),
        (256, *ON_DEVICE, 0),
        (24, *DOWNLOAD, 1),
    ]
    assert database.rows("SELECT address, bytes, kind, gpu FROM allocations ORDER BY begin_ns") == [
        (None, 4096, "device", 1),
        (None, 8192, "pinned", None),
    ]


def test_rule_7_an_arrow_starts_on_the_calling_thread_and_ends_on_the_stream(tmp_path, perfetto):
    run = write_files(
        tmp_path / "run",
        hip_api_trace=[
            call_line(0, "hipStreamCreate(stream=0x50)", 1),
            launch_line(1000, "a()", 2, stream="0x50", tid=11),
            call_line(1000, f"hipMemcpy({UP}, sizeBytes=8, kind=1)", 3, tid=12),
            call_line(2000, f"hipMemsetAsync(dst={DEVICE}, value=0, sizeBytes=8, stream=0x50)", 4, tid=12),
        ],
        hcc_ops_trace=[
            op_line(1100, "a", 2),
            op_line(1200, "CopyHostToDevice", 3),
            op_line(2100, "FillBuffer", 4),
        ],
    )
    rocprof_py.convert(run, tmp_path / "out", formats="json")
    arrows = perfetto.open(tmp_path / "out.json").launch_arrows()
    assert sorted((start.name, start.tid, end.name, end.track.split(" (")[0]) for start, end in arrows) == [
        ("hipLaunchKernel", 11, "a()", "Stream 1"),
        ("hipMemcpy", 12, "CopyHostToDevice", "Stream 0"),
        ("hipMemsetAsync", 12, "FillBuffer", "Stream 1"),
    ]


def test_a_wait_arrow_runs_from_the_streams_last_op_to_the_waiting_thread(tmp_path, perfetto):
    run = write_files(
        tmp_path / "run",
        hip_api_trace=[
            launch_line(0, "first()", 1, stream="0x50"),
            launch_line(100, "last()", 2, stream="0x50"),
            launch_line(200, "elsewhere()", 3, stream="0x60"),
            call_line(300, "hipStreamSynchronize(stream=0x50)", 4, length=5000, tid=12),
        ],
        hcc_ops_trace=[
            op_line(1000, "first", 1, device=3),
            op_line(5000, "last", 2, device=3),
            op_line(5150, "elsewhere", 3, device=3, queue=1),
        ],
    )
    rocprof_py.convert(run, tmp_path / "out", formats="json")
    ((start, end),) = perfetto.open(tmp_path / "out.json").wait_arrows()
    assert (start.name, start.group, end.tid) == ("last()", "GPU 3", 12)
    assert end.name.startswith("hipStreamSynchronize")
