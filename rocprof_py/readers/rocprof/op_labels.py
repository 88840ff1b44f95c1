"""What the runtime's label for an op means. Any other label is the name of a kernel."""

from typing import NamedTuple

from rocprof_py.model.batches import OpKind


class Meaning(NamedTuple):
    kind: OpKind
    direction: str | None = None


_SIDES = {"Host": "H", "Device": "D"}
_DIRECTED_COPIES = {
    f"{prefix}{source}To{destination}{suffix}": Meaning(
        OpKind.COPY, f"{_SIDES[source]}to{_SIDES[destination]}"
    )
    for prefix, suffix in (("Copy", ""), ("Copy", "2D"), ("hcMemcpy", ""))
    for source in _SIDES
    for destination in _SIDES
}
# Commands that neither compute nor move data: they order the queue.
_BARRIERS = """
    Marker InternalMarker hcCommandMarker Barrier StreamWait StreamWrite MapBuffer MapImage UnmapMemObject
    MigrateMemObjects AcquireGLObjects ReleaseGLObjects User SvmFree SvmMap SvmUnmap
"""

LABELS = {
    **_DIRECTED_COPIES,
    "ReadImage": Meaning(OpKind.COPY, "DtoH"),
    "WriteImage": Meaning(OpKind.COPY, "HtoD"),
    **dict.fromkeys(("CopyImage", "CopyImageToBuffer", "CopyBufferToImage"), Meaning(OpKind.COPY, "DtoD")),
    "SvmMemcpy": Meaning(OpKind.COPY),
    **dict.fromkeys(("FillBuffer", "FillImage", "SvmMemFill"), Meaning(OpKind.MEMSET)),
    **dict.fromkeys((*_BARRIERS.split(), "Unknown command kind"), Meaning(OpKind.BARRIER)),
}
KERNEL = Meaning(OpKind.KERNEL)
# What stood in place of a kernel's name before ROCm 6.
UNNAMED_KERNELS = ("KernelExecution", "hcCommandKernel")
