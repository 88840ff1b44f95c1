"""Jobs that run for long, on the newest runtime: the spool's size, the wait at the end, and `control`."""

import os
import shutil
import sqlite3
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

from benchmarks.harness import ROCPROF_PY, Bench, Figure, cost_of
from rocprof_py.capture.environment import tracing_environment
from rocprof_py.capture.options import CaptureOptions
from rocprof_py.capture.run_options import RunOptions
from tests.support.rocm import CONDA

PACE = 20_000
ROUNDS = 5
SOAK_BYTES = 256 * 10**6
PROCESSES = 1000
# The release does not work on ROCm 7.
_RUNTIME = CONDA


def _now_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def _start(folder: Path, *words: object, by: Sequence[str] = ROCPROF_PY) -> "subprocess.Popen[str]":
    command = [*by, "--virtual-gpus", "1", "--format", "db", *map(str, words)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, cwd=_fresh(folder), env=_RUNTIME.environment(), text=True, **pipes)  # type: ignore[call-overload,no-any-return]


def _row(database: Path, sql: str) -> tuple[int, ...]:
    with closing(sqlite3.connect(database)) as connection:
        return tuple(connection.execute(sql).fetchone())


def _disk_bytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in (".", *names):
            with suppress(FileNotFoundError):
                total += 512 * os.stat(os.path.join(parent, name)).st_blocks
    return total


def _wait_for_database(run: "subprocess.Popen[str]", folder: Path, launches: int) -> tuple[float, float]:
    """The seconds from the app's last line until the database is there, and until rocprof-py has ended."""
    assert run.stdout
    ended_s = int(run.stdout.readline().split()[1]) / 1e9
    while not (folder / "results.db").exists() and run.poll() is None:
        time.sleep(0.01)
    published_s = _now_s()
    run.communicate()
    exited_s = _now_s()
    if _row(folder / "results.db", "SELECT count(api_id) FROM op WHERE kind = 1") != (launches,):
        raise RuntimeError("the database lacks kernels")
    return published_s - ended_s, exited_s - ended_s


def _at_full_speed(bench: Bench, folder: Path, launches: int) -> Iterator[Figure]:
    def wait_and_size(by: Sequence[str]) -> tuple[float, float]:
        run = _start(folder, "-d", "kept", _RUNTIME.program("long_job"), launches, by=by)
        return _wait_for_database(run, folder, launches)[0], _disk_bytes(folder / "kept") / launches

    name = f"{launches:,} launches"
    rounds = [(wait_and_size(ROCPROF_PY), wait_and_size(bench.released.command)) for _ in range(ROUNDS)]
    for which, label in enumerate(("", ", the release")):
        wait_s, size = map(median, zip(*(each[which] for each in rounds), strict=True))
        yield Figure(f"{name}{label}: spool for each", size, "B", at_most=None if label else 150)
        yield Figure(f"{name}{label}: wait for the database", wait_s, "s")
    share = median(ours[0] / released[0] for ours, released in rounds)
    yield Figure(f"{name}: share of the release's wait", share, "x", at_most=0.4)


def _paced(folder: Path, seconds: int) -> Iterator[Figure]:
    name = f"{PACE:,} launches a second for {seconds} s"
    run = _start(folder, _RUNTIME.program("long_job"), PACE * seconds, PACE)
    time.sleep(seconds - 15)
    snapshot = cost_of([*ROCPROF_PY, "control", run.pid, "snapshot", "--last", "10s"], cwd=folder)
    published_s, exited_s = _wait_for_database(run, folder, PACE * seconds)
    yield Figure(f"{name}: snapshot of 10 s near the end", snapshot.wall_s, "s", at_most=5)
    yield Figure(
        f"{name}: kernels in it", _row(folder / "snapshot.db", "SELECT count(*) FROM kernels")[0], ""
    )
    yield Figure(f"{name}: wait for the database", published_s, "s", at_most=5)
    yield Figure(f"{name}: wait for the summary", exited_s, "s")


def _starting(folder: Path) -> Iterator[Figure]:
    run = _start(folder, "--trace-start", "off", _RUNTIME.program("long_job"), 8 * 2000, 2000)
    time.sleep(2)
    asked_s = []
    for _ in range(5):
        asked_s.append(_now_s())
        for action in ("start", "stop"):
            subprocess.run([*ROCPROF_PY, "control", str(run.pid), action], check=True, capture_output=True)
            time.sleep(0.3)
    run.communicate()
    first_call = "SELECT min(begin_ns) FROM api WHERE begin_ns > {}"
    delays = [
        _row(folder / "results.db", first_call.format(asked * 1e9))[0] / 1e9 - asked for asked in asked_s
    ]
    yield Figure(
        "from typing `control start` to the first traced call", 1000 * median(delays), "ms", at_most=100
    )


def _soak(folder: Path, launches: int) -> Iterator[Figure]:
    name, program = f"{launches:,} launches in 256 MB", _RUNTIME.program("long_job")
    untraced_kib = int(_RUNTIME.run(program, 100_000, gpus=1).stdout.split()[0])
    run, most_bytes = _start(folder, "--max-spool", SOAK_BYTES, "-d", "kept", program, launches), 0
    while run.poll() is None:
        # A listing is not of one moment, so the job stands still for it.
        stopped = subprocess.run(["pkill", "-STOP", "-P", str(run.pid), "long_job"]).returncode == 0
        most_bytes = max(most_bytes, _disk_bytes(folder / "kept"))
        if stopped:
            subprocess.run(["pkill", "-CONT", "-P", str(run.pid), "long_job"])
        time.sleep(0.5)
    traced_kib = int(run.communicate()[0].split()[0])
    # The streams run side by side, and meet after every thousand launches.
    first = "SELECT (min(dispatch_index) / 1000 + 1) * 1000 FROM op"
    linked = f"SELECT ({first}), count(api_id) FROM op WHERE dispatch_index >= ({first})"
    first_index, kept = _row(folder / "results.db", linked)
    yield Figure(f"{name}: most disk", most_bytes / 1e6, "MB", at_most=256)
    yield Figure(f"{name}: tracer's memory", (traced_kib - untraced_kib) / 1024, "MiB", at_most=64)
    yield Figure(f"{name}: in the window", kept, "launches")
    yield Figure(f"{name}: lost inside it", launches - first_index - kept, "launches", at_most=0)


def _many_processes(bench: Bench, folder: Path) -> Iterator[Figure]:
    spool = bench.folder / "many-processes"
    if not spool.exists():
        environment = _RUNTIME.environment() | tracing_environment(
            spool, CaptureOptions(RunOptions(virtual_gpus=1))
        )
        spool.mkdir()
        children = f'seq {PROCESSES} | xargs -P 2 -I n "$0" 3'
        subprocess.run(
            ["sh", "-c", children, _RUNTIME.program("long_job")],
            env=environment,
            check=True,
            capture_output=True,
        )
    cost = cost_of([*ROCPROF_PY, "convert", spool], cwd=_fresh(folder))
    if _row(folder / "results.db", "SELECT count(DISTINCT process_id), count(api_id) FROM kernels") != (
        PROCESSES,
        3 * PROCESSES,
    ):
        raise RuntimeError("the database lacks processes")
    yield Figure(f"{PROCESSES:,} processes: conversion", cost.wall_s, "s", at_most=5)
    yield Figure(f"{PROCESSES:,} processes: spool for each", _disk_bytes(spool) / PROCESSES / 1024, "KiB")


def _many_threads(folder: Path) -> Iterator[Figure]:
    sizes = []
    for threads in (1, 1001):
        _start(folder, "-d", "kept", _RUNTIME.program("work"), "calls", threads, 1).communicate()
        sizes.append(_disk_bytes(folder / "kept"))
    yield Figure("a thread with one call: spool", (sizes[1] - sizes[0]) / 1000, "B")


def measure(bench: Bench) -> Iterator[Figure]:
    folder = bench.folder / "long-job"
    yield from _at_full_speed(bench, folder, 3_000_000 if bench.large else 500_000)
    yield from _paced(folder, 300 if bench.large else 30)
    yield from _starting(folder)
    yield from _soak(folder, 50_000_000 if bench.large else 5_000_000)
    yield from _many_processes(bench, folder)
    yield from _many_threads(folder)
    shutil.rmtree(folder)
