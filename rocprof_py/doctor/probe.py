"""A tiny HIP program, which `doctor` traces: probe.py LIBRARY. It needs nothing but Python."""

import ctypes
import sys


def main(library: str) -> None:
    hip = ctypes.CDLL(library)

    def call(name: str, *arguments: object) -> None:
        if error := getattr(hip, name)(*arguments):
            sys.exit(f"{name} failed with error {error}")

    version, memory, size = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_size_t(4096)
    call("hipRuntimeGetVersion", ctypes.byref(version))
    call("hipMalloc", ctypes.byref(memory), size)
    call("hipMemset", memory, 0, size)
    call("hipDeviceSynchronize")
    print(f"{version.value // 10**7}.{version.value // 10**5 % 100}")


if __name__ == "__main__":
    main(sys.argv[1])
