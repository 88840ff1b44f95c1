"""What tracing adds to a HIP call and to a launch, and the tracer's memory, on each real runtime."""

import shutil
import sqlite3
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.harness import ROCPROF_PY, Bench, Figure, cost_of
from rocprof_py.capture.environment import tracing_environment
from rocprof_py.capture.options import CaptureOptions
from tests.support.rocm import CONDA, Runtime, available_runtimes, host_library

PAIRS = 11
THREADS = 16
# Each step of tests/programs/overhead.hip, with the nanoseconds that tracing may add to it.
STEPS = {
    "call": ("hipGetDevice", 120),
    "burst": ("launch, 25 in a row", 1000),
    # Under a profiler ROCm 5.2 lets the app get only 32 launches ahead, so this also times the GPU.
    "loop": ("launch, 1,500 in a row", None),
}


def _pair(runtime: Runtime, spool: Path, *command: object) -> tuple[float, float]:
    """The number that the command prints, untraced and then traced into a new spool."""
    shutil.rmtree(spool, ignore_errors=True)
    spool.mkdir()
    untraced = runtime.run(*command, gpus=1).stdout
    environment = tracing_environment(spool, CaptureOptions(virtual_gpu=True, virtual_gpu_count=1))
    return float(untraced), float(subprocess.check_output(list(map(str, command)), env=environment))


def _overhead(runtime: Runtime, spool: Path) -> Iterator[Figure]:
    for step, (name, most_ns) in STEPS.items():
        pairs = [_pair(runtime, spool, runtime.program("overhead"), step) for _ in range(PAIRS)]
        yield Figure(f"{runtime.name}: {name}, untraced", statistics.median(pair[0] for pair in pairs), "ns")
        added_ns = statistics.median(traced - untraced for untraced, traced in pairs)
        yield Figure(f"{runtime.name}: {name}, added by tracing", added_ns, "ns", at_most=most_ns)


def _floor(runtime: Runtime) -> Figure:
    def launch_ns(**variables: object) -> float:
        return float(runtime.run(runtime.program("overhead"), "burst", gpus=1, **variables).stdout)

    added = [launch_ns(HSA_TOOLS_LIB=host_library("idle_tool")) - launch_ns() for _ in range(PAIRS)]
    return Figure(
        f"{runtime.name}: launch, added by a tool that records nothing", statistics.median(added), "ns"
    )


def _volume(runtime: Runtime, spool: Path, calls: int) -> Iterator[Figure]:
    command = runtime.program("work"), "calls", THREADS, calls // THREADS
    name = f"{runtime.name}: {calls:,} calls in {THREADS} threads"
    untraced_kib, traced_kib = _pair(runtime, spool, *command)
    yield Figure(f"{name}, tracer's memory", (traced_kib - untraced_kib) / 1024, "MiB", at_most=64)
    database = spool.with_suffix(".db")
    cost = cost_of([*ROCPROF_PY, "convert", spool, "-o", database, "--format", "db"])
    with closing(sqlite3.connect(database)) as connection:
        (kept,) = connection.execute("SELECT count(*) FROM api").fetchone()
    database.unlink()
    yield Figure(f"{name}, lost", calls - kept, "calls", at_most=0)
    yield Figure(f"{name}, conversion", cost.wall_s, "s")
    yield Figure(f"{name}, conversion's memory", cost.peak_mib, "MiB", at_most=600)


def measure(bench: Bench) -> Iterator[Figure]:
    spool = bench.folder / "tracing"
    for runtime in available_runtimes():
        yield from _overhead(runtime, spool)
        if runtime is CONDA:
            yield _floor(runtime)
        yield from _volume(runtime, spool, 10_000_000 if bench.large else 1_000_000)
    shutil.rmtree(spool, ignore_errors=True)
