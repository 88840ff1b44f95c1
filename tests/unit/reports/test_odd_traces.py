"""Whatever a trace lacks or gets wrong, the reports hold together."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rocprof_py.model.batches import OpKind
from rocprof_py.reports.checking import check
from rocprof_py.reports.comparison import compare
from rocprof_py.reports.page import analyze_into_page
from rocprof_py.reports.registry import find_report
from tests.support.traces import build_trace, call, op

STEP_NS, ROUND_NS = 50_000, 10**7
KIND_OF_WORK = {
    "hipLaunchKernel": OpKind.KERNEL,
    "hipGraphLaunch": OpKind.KERNEL,
    "hipMemcpy": OpKind.COPY,
    "hipMemcpyAsync": OpKind.COPY,
    "hipMemset": OpKind.MEMSET,
    "hipStreamWaitEvent": OpKind.BARRIER,
}
OTHER_CALLS = ("hipDeviceSynchronize", "hipMalloc", "hipFree", "hipHostMalloc", "hsa_amd_memory_lock")
TIME = st.one_of(st.integers(1, 60), st.integers(1, 60), st.sampled_from([0, None]))
NUMBER = st.sampled_from([0, 0, 1, 2, None])
STEP = st.fixed_dictionaries(
    {
        "function": st.sampled_from([*KIND_OF_WORK, *OTHER_CALLS]),
        "times": st.tuples(TIME, TIME, TIME, TIME),
        "has": st.sampled_from(["call op", "call op", "call", "op"]),
        "name": st.sampled_from(["k", "ncclKernel", "CopyDeviceToHost", None]),
        **dict.fromkeys(("tid", "stream", "gpu", "bytes", "pid"), NUMBER),
    }
)


def records(steps, rounds):
    """The steps are repeated, since most rules look for habits."""
    calls, ops = [], []
    for number, step in enumerate(steps * rounds, 1):
        start = number // len(steps) * ROUND_NS
        times = [time and start + time * STEP_NS for time in step["times"]]
        whose = {"pid": step["pid"] or 0, "stream": step["stream"]}
        if "call" in step["has"]:
            calls.append(call(step["function"], *times[:2], number, tid=step["tid"], **whose))
        if "op" in step["has"] and (kind := KIND_OF_WORK.get(step["function"])):
            ops.append(
                op(step["name"], *times[2:], number, kind, gpu=step["gpu"], bytes=step["bytes"], **whose)
            )
    return {"calls": calls, "ops": ops}


@settings(max_examples=25)
@given(st.lists(STEP, min_size=1, max_size=8), st.sampled_from([1, 40]))
def test_no_time_is_negative_and_no_trace_differs_from_itself(tmp_path_factory, steps, rounds):
    folder = tmp_path_factory.mktemp("odd")
    with build_trace(folder / "t.db", **records(steps, rounds)) as trace:
        analysis = analyze_into_page(trace, folder / "t.html", include_minor=True)
        tables = [find_report(name)(trace) for name in ("gpu-time", "kernels", "copies", "launches", "gaps")]
        tables += [analysis.table(), check(trace.database).table()]
        changes = compare(trace.database, trace.database).changes

    for row in (row for table in tables for row in table.records()):
        assert all((value or 0) >= 0 for name, value in row.items() if name.endswith("_ns")), row
    assert all(ranked.finding.stake.time_ns <= (rounds + 1) * ROUND_NS for ranked in analysis.findings)
    assert {change.verdict for change in changes} <= {"same"}
