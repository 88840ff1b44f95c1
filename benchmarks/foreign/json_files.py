"""The workload as the JSON of Kineto and of rocprofv3."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.foreign.workload import CALL_NS, COPY_BYTES, GPU_NODE, HOST, KERNELS, PID, WORKGROUP, Step

KINETO_BASE_NS = 1_759_300_074_000_000_000
_CPU_HANDLE, _GPU_HANDLE = 37_944, 37_946


def _micro(nanoseconds: int) -> str:
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def _kineto_events(step: Step) -> str:
    """With the arrows that Kineto writes, which the reader has to get past."""
    if step.is_copy:
        function, category, name = "hipMemcpyAsync", "gpu_memcpy", "Memcpy HtoD (Host -> Device)"
        details = f'"src": "0x5500", "dst": "0x7f00", "bytes": "{COPY_BYTES}", "kind": "1"'
    else:
        function, category, name = "hipLaunchKernel", "kernel", KERNELS[step.kernel]
        details = f'"grid": [{step.blocks}, 1, 1], "block": [{WORKGROUP}, 1, 1]'
    on_host = f'"pid": {PID}, "tid": {PID}, "ts": {_micro(step.call_ns)}'
    on_gpu = f'"pid": {GPU_NODE}, "tid": {step.stream}, "ts": {_micro(step.begin_ns)}'
    return f"""
  {{"ph": "X", "cat": "cuda_runtime", "name": "{function}", {on_host}, "dur": {_micro(CALL_NS)},
    "args": {{"External id": {step.id}, "cid": 107, "correlation": {step.id}, {details}}}}},
  {{"ph": "s", "id": {step.id}, {on_host}, "cat": "ac2g", "name": "ac2g"}},
  {{"ph": "X", "cat": "{category}", "name": "{name}", {on_gpu}, "dur": {_micro(step.end_ns - step.begin_ns)},
    "args": {{"device": {GPU_NODE}, "stream": {step.stream}, "correlation": {step.id}, {details}}}}},
  {{"ph": "f", "id": {step.id}, {on_gpu}, "cat": "ac2g", "name": "ac2g", "bp": "e"}},"""


def write_kineto(folder: Path, steps: Iterable[Step]) -> Path:
    path = folder / "trace.json"
    with path.open("w") as file:
        file.write('{"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "MI300X"}], "traceEvents": [')
        file.writelines(map(_kineto_events, steps))
        file.write('\n  {"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": 1}\n')
        file.write(f'], "traceName": "trace.json", "baseTimeNanoseconds": {KINETO_BASE_NS}}}\n')
    return path


def rocprofv3_tables() -> dict[str, Any]:
    """What precedes a process's records. Kinds 1 to 3 are calls, copies and kernels."""
    gpu = {"name": "gfx942", "product_name": "MI300X", "cu_count": 304}
    kinds = {
        "NONE": [],
        "HIP_RUNTIME_API_EXT": ["hipLaunchKernel", "hipMemcpyAsync", "hipMalloc"],
        "MEMORY_COPY": ["MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_HOST", "MEMORY_COPY_HOST_TO_DEVICE"],
        "KERNEL_DISPATCH": [],
    }
    return {
        "metadata": {"node": {"hostname": HOST}, "pid": PID, "command": ["./app", "-n", "3"]},
        "agents": [
            {"id": {"handle": _CPU_HANDLE}, "type": 1, "node_id": 0, "name": "EPYC"},
            {"id": {"handle": _GPU_HANDLE}, "type": 2, "node_id": GPU_NODE, **gpu},
        ],
        "counters": [],
        "strings": {"buffer_records": [{"kind": kind, "operations": names} for kind, names in kinds.items()]},
        "kernel_symbols": [
            {"kernel_id": index, "formatted_kernel_name": name, "arch_vgpr_count": 8}
            for index, name in enumerate(KERNELS)
        ],
    }


def _record(step: Step, kind: int, operation: int, begin_ns: int, end_ns: int, details: str) -> str:
    return (
        f'{{"size":184,"kind":{kind},"operation":{operation},"thread_id":{PID},'
        f'"correlation_id":{{"internal":{step.id},"external":0}},"start_timestamp":{begin_ns},'
        f'"end_timestamp":{end_ns},{details},"stream_id":{{"handle":{step.stream}}}}}'
    )


def _call_record(step: Step) -> str:
    if step.is_copy:
        values = {"dst": "0x7f00", "src": "0x5500", "sizeBytes": COPY_BYTES, "kind": "HostToDevice"}
    else:
        values = {"numBlocks": f"{{z=1, y=1, x={step.blocks}}}", "dimBlocks": f"{{z=1, y=1, x={WORKGROUP}}}"}
    values["stream"] = hex(0x9000 + step.stream)
    args = ",".join(f'{{"type":"T","name":"{name}","value":"{value}"}}' for name, value in values.items())
    return _record(step, 1, int(step.is_copy), step.call_ns, step.call_ns + CALL_NS, f'"args":[{args}]')


def _work_record(step: Step) -> str:
    if step.is_copy:
        ends = f'"dst_agent_id":{{"handle":{_GPU_HANDLE}}},"src_agent_id":{{"handle":{_CPU_HANDLE}}}'
        return _record(step, 2, 2, step.begin_ns, step.end_ns, f'{ends},"bytes":{COPY_BYTES}')
    dispatch = (
        f'"dispatch_info":{{"size":72,"agent_id":{{"handle":{_GPU_HANDLE}}},"queue_id":{{"handle":{step.stream}}},'
        f'"kernel_id":{step.kernel},"dispatch_id":{step.id},"private_segment_size":0,"group_segment_size":0,'
        f'"workgroup_size":{{"x":{WORKGROUP},"y":1,"z":1}},'
        f'"grid_size":{{"x":{step.blocks * WORKGROUP},"y":1,"z":1}}}}'
    )
    return _record(step, 3, 2, step.begin_ns, step.end_ns, dispatch)


def write_rocprofv3(folder: Path, steps: Iterable[Step]) -> Path:
    path = folder / f"{PID}_results.json"
    with ExitStack() as files:
        names = ("kernel_dispatch", "hip_api", "memory_copy")
        arrays = {name: files.enter_context(tempfile.TemporaryFile(dir=folder)) for name in names}
        separators = dict.fromkeys(names, "")
        for step in steps:
            work = "memory_copy" if step.is_copy else "kernel_dispatch"
            for name, record in (("hip_api", _call_record(step)), (work, _work_record(step))):
                arrays[name].write((separators[name] + record).encode())
                separators[name] = ","
        file = files.enter_context(path.open("wb"))
        tables = json.dumps(rocprofv3_tables())[1:-1]
        file.write(f'{{"rocprofiler-sdk-tool":[{{{tables},"buffer_records":{{"hsa_api":[]'.encode())
        for name, array in arrays.items():
            file.write(f',"{name}":['.encode())
            array.seek(0)
            shutil.copyfileobj(array, file)
            file.write(b"]")
        file.write(b"}}]}")
    return path
