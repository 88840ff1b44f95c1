"""The cost of scheduling and sharding a million ops, and the error of predictions on the virtual GPU."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import ROCPROF_PY, Bench, Figure, cost_of
from rocprof_py.model.batches import OpKind
from rocprof_py.store.writer import TraceWriter
from tests.support.rocm import available_runtimes
from tests.support.what_if_runs import SCENARIOS, WHAT_IFS, predicted_and_real

OPS = 1_000_000
STREAMS, OPS_PER_STEP, STEPS_PER_BATCH = 4, 20, 5000
STEP_NS, CALL_NS, KERNEL_NS = 200_000, 600, 30_000
LAUNCH = ["__hipPushCallConfiguration", "__hipPopCallConfiguration", "hipLaunchKernel"]  # what <<<>>> calls


def measure(bench: Bench) -> Iterator[Figure]:
    yield from _costs(bench.folder)
    yield from _errors(bench.folder)


def _costs(folder: Path) -> Iterator[Figure]:
    trace, output = folder / "million-ops.db", folder / "scheduled"
    write_steps(trace, OPS)
    for options in ["--as-traced"], ["--queues", "1"], ["--speedup", "kernel_1=2"]:
        output.with_suffix(".db").unlink(missing_ok=True)
        cost = cost_of([*ROCPROF_PY, "schedule", trace, *options, "-o", output])
        name = f"schedule {' '.join(options)}, {OPS:,} ops"
        yield Figure(name, cost.wall_s, "s", at_most=10)
        yield Figure(f"{name}: peak memory", cost.peak_mib, "MiB", at_most=1024)
    for words in ["stats", "--report", "critical-path"], ["filter", "--shard-by", "queue", "-o", output]:
        cost = cost_of([*ROCPROF_PY, *words, trace])
        name = f"{' '.join(map(str, words[:3]))}, {OPS:,} ops"
        yield Figure(name, cost.wall_s, "s")
        yield Figure(f"{name}: peak memory", cost.peak_mib, "MiB")


def _errors(folder: Path) -> Iterator[Figure]:
    for runtime in available_runtimes():
        for scenario in SCENARIOS:
            results = predicted_and_real(runtime, scenario, folder, repeats=2)
            for what_if in WHAT_IFS:
                predicted, real = results[what_if]
                error = 100 * abs(predicted.span_ns - real.span_ns) / real.span_ns
                yield Figure(
                    f"prediction error, {scenario}, {what_if}, {runtime.name} HIP", error, "%", at_most=10
                )


def write_steps(path: Path, op_count: int) -> None:
    """Each step deals kernels to the streams, lets one wait for another's event, and synchronises."""
    launches = np.arange(OPS_PER_STEP)
    names, arguments = [], []
    for launch in launches:
        names += LAUNCH
        arguments += ["", "", f"stream={0x100 * (1 + launch % STREAMS):#x}"]
    names += ["hipEventRecord", "hipStreamWaitEvent", "hipDeviceSynchronize"]
    arguments += ["event=0x8, stream=0x100", "stream=0x200, event=0x8, flags=0", ""]
    call_begin = np.arange(len(names)) * (CALL_NS + 100)
    call_end = np.append(call_begin[:-1] + CALL_NS, STEP_NS - 1000)
    op_begin = 10 * CALL_NS * (1 + launches % STREAMS) + (KERNEL_NS + 500) * (launches // STREAMS)

    steps = op_count // OPS_PER_STEP
    with TraceWriter(path) as writer:
        shared = {"process_id": writer.process(1), "tid": 1}
        for first in range(0, steps, STEPS_PER_BATCH):
            step = np.arange(first, min(first + STEPS_PER_BATCH, steps))[:, None]
            start, first_id = 10**12 + step * STEP_NS, 1 + step * len(names)
            calls = {
                "domain": "hip",
                "name": names * len(step),
                "args": arguments * len(step),
                "begin_ns": (start + call_begin).ravel(),
                "end_ns": (start + call_end).ravel(),
                "correlation_id": (first_id + np.arange(len(names))).ravel(),
            }
            ops = {
                "kind": OpKind.KERNEL,
                "gpu": 0,
                "name": [f"kernel_{launch % 5}" for launch in launches] * len(step),
                "queue": np.tile(launches % STREAMS, len(step)),
                "begin_ns": (start + op_begin).ravel(),
                "end_ns": (start + op_begin + KERNEL_NS).ravel(),
                "correlation_id": (first_id + len(LAUNCH) * (launches + 1) - 1).ravel(),
            }
            writer.add_calls(shared | calls)
            writer.add_ops(shared | ops)
