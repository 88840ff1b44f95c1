"""rocprofv2's files, and the workloads of rocprofiler-compute."""

import pytest

import rocprof_py
from tests.support.foreign import faults_of

TIMES = "Start_Timestamp,End_Timestamp"
COUNTED = "SELECT k.name, k.begin_ns, c.name, c.value FROM counters c JOIN kernels k ON k.id = kernel_id"


@pytest.fixture
def write(tmp_path):
    return lambda name, *lines: (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize("shape", ["Grid_Size,Workgroup_Size", "GRD,WGR"])
def test_results_have_counters_and_link_to_calls(write, tmp_path, shape):
    header = (
        f"Dispatch_ID,GPU_ID,Queue_ID,PID,TID,{shape},Kernel_Name,{TIMES},Correlation_ID,SQ_WAVES,L2CacheHit"
    )
    write("results_out", header, '0,1,1,9,9,640,64,"k(int, int) (.kd)",100,200,4,10,87.5')
    write(
        "hip_api_trace_out",
        f"Domain,Function,{TIMES},Correlation_ID",
        "",
        "HIP_API_DOMAIN,hipLaunchKernel,10,20,4",
    )
    ops = "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID"
    write("hcc_ops_trace_out", ops, "", 'HIP_OPS_DOMAIN,KernelExecution,"k(int, int)",100,200,4')
    rows = rocprof_py.load(tmp_path).database.rows
    assert rows("SELECT pid, grid_size, workgroup_size, api_id NOT NULL FROM kernels") == [(9, 640, 64, 1)]
    assert sorted(rows(COUNTED)) == [
        ("k(int, int)", 100, "L2CacheHit", 87.5),
        ("k(int, int)", 100, "SQ_WAVES", 10),
    ]


@pytest.mark.parametrize("retype", [str.lower, str.upper, lambda header: header.replace("_", " ")])
def test_counters_keep_their_names_under_a_header_that_was_typed_again(write, tmp_path, retype):
    names = ["SQ_WAVES", "L2CacheHit", "TCC_HIT_sum", "TCC_HIT[3]", "NEW_COUNTER"]
    write("pmc_perf", retype(",".join(["Dispatch_ID,GPU_ID,Kernel_Name", *names])), "0,1,k,1,2,3,4,5")
    stored = rocprof_py.load(tmp_path).database.rows("SELECT name FROM counters ORDER BY value")
    assert [name for (name,) in stored] == names


def test_roctx_calls_are_paired(write, tmp_path):
    calls = ["0,outer,10", "7,started,20", "0,,30", "7, ,45"]
    write("roctx_trace_9", "Domain,ROCTX_ID,Message,Timestamp", *(f"ROCTX_DOMAIN,{call}" for call in calls))
    markers = rocprof_py.load(tmp_path).database.rows("SELECT name, duration_ns FROM markers ORDER BY 1")
    assert markers == [("outer", 20), ("started", 25)]


def test_the_passes_of_a_workload_give_each_kernel_once(write, tmp_path):
    kernel = "Dispatch_ID,GPU_ID,Kernel_Name"
    write("pmc_perf", f"{kernel},Wave_Size_1,TCC_HIT[0],{TIMES}", "0,2,k,64,5,100,200")
    write("SQ_LEVEL_WAVES", f"{kernel},SQ_ACCUM_PREV_HIRES,{TIMES}", "0,2,k,6,900,950")
    write("timestamps", f"{kernel},{TIMES}", "0,2,k,8.1097E+14,8.1097E+14")
    write("sysinfo", "workload_name,command,hostname,gpu_arch,cu_per_gpu", "w,./app,node7,gfx942,304")
    write("roofline", "device,HBMBw,L2Bw", "0,1,2")
    trace = rocprof_py.load(tmp_path)
    assert sorted(trace.database.rows(COUNTED)) == [
        ("k", 100, "SQ_LEVEL_WAVES_ACCUM", 6),
        ("k", 100, "TCC_HIT[0]", 5),
    ]
    assert (len(trace.kernels), list(trace.agents.architecture), faults_of(trace)) == (1, ["gfx942"], {})


def test_the_long_form_repeats_a_kernel_with_the_times_of_each_pass(write, tmp_path):
    header = f"GPU_ID,Dispatch_ID,Kernel_Name,{TIMES},Counter_Name,Counter_Value"
    write("pmc_perf", header, "2,1,k,100,200,A,1.0", "2,2,k,300,400,A,2.0", "2,1,k,900,950,B,3.0")
    assert sorted(rocprof_py.load(tmp_path).database.rows(COUNTED)) == [
        ("k", 100, "A", 1),
        ("k", 100, "B", 3),
        ("k", 300, "A", 2),
    ]
