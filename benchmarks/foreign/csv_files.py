"""The workload as the CSV files of rocprofv3, rocprofv2 and rocprofiler-compute."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

from benchmarks.foreign.workload import CALL_NS, GPU_NODE, KERNELS, PID, WORKGROUP, Step

_V3_HEADERS = {
    "hip_api_trace": "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp",
    "kernel_trace": """Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name
        Correlation_Id Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count
        SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z""",
    "memory_copy_trace": """Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id
        Start_Timestamp End_Timestamp""",
    "agent_info": "Node_Id Logical_Node_Id Agent_Type Cu_Count Name Product_Name",
}
_V2_HEADERS = {
    "hip_api_trace": "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID",
    "hcc_ops_trace": "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID",
}
_COMPUTE_HEADER = (
    "GPU_ID,Dispatch_ID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,"
    "SGPR,Kernel_Name,Start_Timestamp,End_Timestamp,Kernel_ID,Counter_Name,Counter_Value\n"
)


def _start(files: ExitStack, path: Path, header: str) -> TextIO:
    file = files.enter_context(path.open("w"))
    file.write(header + "\n")
    return file


def write_rocprofv3(folder: Path, steps: Iterable[Step]) -> Path:
    with ExitStack() as files:
        calls, kernels, copies, agents = (
            _start(files, folder / f"{PID}_{kind}.csv", ",".join(f'"{name}"' for name in names.split()))
            for kind, names in _V3_HEADERS.items()
        )
        agents.write(
            '0,0,"CPU",64,"EPYC","EPYC"\n1,1,"CPU",64,"EPYC","EPYC"\n2,2,"GPU",304,"gfx942","MI300X"\n'
        )
        for number, is_copy, kernel, blocks, stream, call_ns, begin_ns, end_ns in steps:
            function = "hipMemcpyAsync" if is_copy else "hipLaunchKernel"
            calls.write(
                f'"HIP_RUNTIME_API_EXT","{function}",{PID},{PID},{number},{call_ns},{call_ns + CALL_NS}\n'
            )
            if is_copy:
                copies.write(
                    f'"MEMORY_COPY","MEMORY_COPY_HOST_TO_DEVICE",{stream},"Agent 0","Agent {GPU_NODE}",'
                    f"{number},{begin_ns},{end_ns}\n"
                )
            else:
                kernels.write(
                    f'"KERNEL_DISPATCH","Agent {GPU_NODE}",{stream},{stream},{PID},{number},{kernel},'
                    f'"{KERNELS[kernel]}",{number},{begin_ns},{end_ns},0,0,8,0,16,{WORKGROUP},1,1,'
                    f"{blocks * WORKGROUP},1,1\n"
                )
    return folder


def write_rocprofv2(folder: Path, steps: Iterable[Step]) -> Path:
    with ExitStack() as files:
        calls, ops = (
            _start(files, folder / f"{kind}_{PID}.csv", f"{names}\n") for kind, names in _V2_HEADERS.items()
        )
        for step in steps:
            function = "hipMemcpyAsync" if step.is_copy else "hipLaunchKernel"
            calls.write(f'HIP_API_DOMAIN,"{function}",{step.call_ns},{step.call_ns + CALL_NS},{step.id}\n')
            work = (
                '"CopyHostToDevice",' if step.is_copy else f'"KernelExecution","{KERNELS[step.kernel]} (.kd)"'
            )
            ops.write(f"HIP_OPS_DOMAIN,{work},{step.begin_ns},{step.end_ns},{step.id}\n")
    return folder


def write_compute(folder: Path, steps: Iterable[Step]) -> Path:
    """Every step is a kernel here, with one counter."""
    with (folder / "pmc_perf.csv").open("w") as file:
        file.write(_COMPUTE_HEADER)
        for step in steps:
            file.write(
                f"{GPU_NODE},{step.id},{step.blocks * WORKGROUP},{WORKGROUP},0,0,8,0,16,"
                f'"{KERNELS[step.kernel]}",{step.begin_ns},{step.end_ns},{step.kernel},'
                f"SQ_WAVES,{step.blocks * 4}.0\n"
            )
    return folder
