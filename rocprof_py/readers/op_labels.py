"""The kind of GPU work behind the HIP runtime's label for it, such as CopyHostToDevice."""

from rocprof_py.model.batches import OpKind

# A Task is a kernel of a graph.
_PREFIXES = {
    OpKind.KERNEL: ("kernel", "task", "dispatch", "nativekernel", "ndrange"),
    OpKind.COPY: ("copy", "memcpy", "memory_copy", "svmmemcpy"),
    OpKind.MEMSET: ("fill", "memset", "svmmemfill"),
}


def kind_of_label(label: str | None) -> int:
    """Whatever else passes through a queue is a barrier."""
    label = (label or "").lower()
    return int(next((kind for kind, starts in _PREFIXES.items() if label.startswith(starts)), OpKind.BARRIER))
