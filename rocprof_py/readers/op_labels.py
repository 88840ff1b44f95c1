"""The kind of GPU work behind a label such as CopyHostToDevice, in the files of rpd and rocprofv2."""

from rocprof_py.model.batches import OpKind
from rocprof_py.readers.rocprof.op_labels import LABELS

# These tools add a few labels of their own to the HIP runtime's.
_KINDS = {
    **{label.lower(): meaning.kind for label, meaning in LABELS.items()},
    "copy": OpKind.COPY,
    "memcpy": OpKind.COPY,
    "memset": OpKind.MEMSET,
}


def kind_of_label(label: str | None) -> int:
    """Any other label is a kernel's, such as Task for one that a graph ran."""
    return int(_KINDS.get((label or "").lower(), OpKind.KERNEL))
