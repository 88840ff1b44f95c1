"""Recording a kernel that changes 1% of a blob of random data, on the virtual GPU."""

import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Figure
from tests.support.rocm import SYSTEM, host_library

_MIB = 256
_LARGE_MIB = 2048
_REPEATS = 3

# The app is a child of the recorder, so only the recorder itself can tell its own peak memory.
_RECORD = """
import re, sys
from rocprof_py.replay import record
assert record(sys.argv[2:], sys.argv[1], "scatter", virtual_gpu=True).recordings
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def measure(bench: Bench) -> Iterator[Figure]:
    if reason := SYSTEM.why_missing():
        print(f"  skipped: {reason}")
        return
    folder = bench.folder / "recording"
    runs = [(*_plain_copy(bench.folder / "copy"), *_record(folder, _MIB)) for _ in range(_REPEATS)]
    to_host_s, to_file_s, recording_s, peak_mib, stored_mib = map(statistics.median, zip(*runs, strict=True))
    # There are two snapshots, one before the kernel and one after it.
    snapshot_s = recording_s / 2
    yield Figure(f"plain copy of {_MIB} MiB from the device to the host", _MIB / to_host_s, "MiB/s")
    yield Figure("plain copy from the device to a file", _MIB / to_file_s, "MiB/s")
    yield Figure("snapshot: read, scanned, checksummed, compressed and stored", _MIB / snapshot_s, "MiB/s")
    yield Figure("snapshot time over that of a plain copy to a file", snapshot_s / to_file_s, "times")
    yield Figure(
        "size on disk beyond the state before", 100 * (stored_mib / (_MIB + 1) - 1), "%", at_most=2.5
    )
    yield Figure(f"recorder's peak memory, {_MIB} MiB blob", peak_mib, "MiB")
    if bench.large:
        _, large_peak_mib, _ = _record(folder, _LARGE_MIB)
        name = f"recorder's peak memory, {_LARGE_MIB:,} MiB blob"
        yield Figure(name, large_peak_mib, "MiB", at_most=round(1.5 * peak_mib))


def _plain_copy(path: Path) -> tuple[float, float]:
    """The seconds to the host, and to a file."""
    to_host_s, to_file_s = SYSTEM.run(SYSTEM.program("replayed"), "copy", _MIB, path).stdout.split()
    path.unlink()
    return float(to_host_s), float(to_file_s)


def _record(folder: Path, mib: int) -> tuple[float, float, float]:
    """The seconds for which the app waited, the recorder's peak MiB, and the MiB on disk."""
    app = (SYSTEM.program("replayed"), "scatter", mib, 1, 1)
    kernels = host_library("replayed_host")
    done = SYSTEM.run(sys.executable, "-c", _RECORD, folder, *app, ROCPROF_PY_VIRTUAL_GPU_KERNELS=kernels)
    waited_s, peak_kib = map(float, done.stdout.split())
    stored_bytes = sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))
    shutil.rmtree(folder)
    return waited_s, peak_kib / 2**10, stored_bytes / 2**20
