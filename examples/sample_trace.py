"""Gives the example notebooks a trace to look at."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
BUILD = EXAMPLES.parent / "build"


def sample_trace() -> Path:
    """What the variable TRACE names; else a profile of streams.hip, on the virtual GPU if need be."""
    if named := os.environ.get("TRACE"):
        return Path(named)
    database, program = BUILD / "streams.db", BUILD / "streams"
    if not database.exists():
        hipcc = shutil.which("hipcc") or shutil.which("/opt/rocm/bin/hipcc")
        if hipcc is None:
            raise RuntimeError("there is no hipcc to build the example; load a trace of your own instead")
        compiler = [hipcc, "-O2", "-std=c++17", "-pthread", str(EXAMPLES / "streams.hip"), "-o", str(program)]
        profiler = [sys.executable, "-m", "rocprof_py", "--concurrent", "--format", "db", "-o", str(database)]
        if not Path("/dev/kfd").exists():
            compiler.append("--offload-arch=gfx90a")
            profiler.append("--virtual-gpu")
        BUILD.mkdir(exist_ok=True)
        subprocess.run(compiler, check=True, env={**os.environ, "HIP_PLATFORM": "amd"})
        subprocess.run([*profiler, str(program)], check=True)
    return database
