"""y = a * x + y with hip-python, in named ranges.

rocprof-py python examples/saxpy.py [ARCHITECTURE]      # gfx90a unless you name another
"""

import ctypes
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from hip import hip

import rocprof_py

COUNT, BLOCK, STEPS = 1 << 18, 256, 5
SOURCE = """
#include <hip/hip_runtime.h>
extern "C" __global__ void saxpy(float a, const float* x, float* y) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  y[index] += a * x[index];
}
"""


def checked(returned: tuple[Any, ...]) -> Any:
    """hip-python returns the error first, and then what the call gives."""
    error, *values = returned
    if error != hip.hipError_t.hipSuccess:
        sys.exit(f"a HIP call failed with {error.name}")
    return values[0] if values else None


@rocprof_py.range("compile")
def load_kernel(architecture: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, code = Path(folder, "saxpy.hip"), Path(folder, "saxpy.hsaco")
        source.write_text(SOURCE)
        command = ["hipcc", "--genco", f"--offload-arch={architecture}", str(source), "-o", str(code)]
        subprocess.run(command, env=os.environ | {"HIP_PLATFORM": "amd"}, check=True)
        module = checked(hip.hipModuleLoad(bytes(code)))
    return checked(hip.hipModuleGetFunction(module, b"saxpy"))


@rocprof_py.range("upload")
def upload(values: np.ndarray) -> Any:
    memory = checked(hip.hipMalloc(values.nbytes))
    checked(hip.hipMemcpy(memory, values, values.nbytes, hip.hipMemcpyKind.hipMemcpyHostToDevice))
    return memory


def main(architecture: str = "gfx90a") -> None:
    kernel = load_kernel(architecture)
    values = np.ones(COUNT, np.float32)
    x, y = upload(values), upload(values)
    grid, block, arguments = (COUNT // BLOCK, 1, 1), (BLOCK, 1, 1), (ctypes.c_float(2), x, y)
    for step in range(STEPS):
        with rocprof_py.range(f"step {step}"):
            checked(hip.hipModuleLaunchKernel(kernel, *grid, *block, 0, None, None, arguments))
    checked(hip.hipMemcpy(values, y, values.nbytes, hip.hipMemcpyKind.hipMemcpyDeviceToHost))
    print(f"y[0] = {values[0]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
