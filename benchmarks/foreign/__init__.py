"""Writes one simple workload in the format of each other profiler, for the benchmarks and the tests."""

from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.foreign import csv_files, databases, json_files
from benchmarks.foreign.workload import Step

# By reader. Each writes into a folder and returns what to convert.
WRITERS: dict[str, Callable[[Path, Iterable[Step]], Path]] = {
    "kineto": json_files.write_kineto,
    "rocpd": databases.write_rocpd,
    "rocprofiler-compute": csv_files.write_compute,
    "rocprofv2": csv_files.write_rocprofv2,
    "rocprofv3-csv": csv_files.write_rocprofv3,
    "rocprofv3-json": json_files.write_rocprofv3,
    "rpd": databases.write_rpd,
}
