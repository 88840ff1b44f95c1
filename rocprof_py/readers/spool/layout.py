"""The binary layout of a spool file, as plugins/tracer/spool/format.h writes it."""

from enum import IntEnum

import numpy as np

VERSION = 3
FILE_MAGIC = b"RPYSPOOL"
PAGE_BYTES = 4096
CHUNK_ALIGNMENT = 256
LARGEST_CHUNK_BYTES = 512 << 10
LONGEST_TEXT_BYTES = LARGEST_CHUNK_BYTES // 2
CHECKSUM_MIXER = 0x9E3779B97F4A7C15
LARGEST_COUNT = 1 << 48  # a damaged count is cut to this, so that sums of them still fit

_HEADER_OFFSETS = {
    "version": 8,
    "pid": 16,
    "parent_pid": 24,
    "start_ns": 32,
    "start_wall_ns": 40,
    "allocated_bytes": 48,
    "lost_records": 56,
    "lost_errno": 64,
    "exit_ns": 72,
    "own_switch": 80,
    "chunk_count": 112,
    "ring_chunk_count": 120,
    "last_correlation_id": 128,
    "dispatch_count": 192,
    "transfer_count": 200,
    "untraced_lifetimes": 208,
}
FILE_HEADER = np.dtype(
    {
        "names": list(_HEADER_OFFSETS),
        "formats": ["<i8"] * len(_HEADER_OFFSETS),
        "offsets": list(_HEADER_OFFSETS.values()),
    }
)

# What a chunk holds. Version 1 has one sort for everything, whose header ends after the thread's name.
EVENTS, DEFINITIONS, LEDGER, VERSION_1 = b"RPYEVENT", b"RPYFACTS", b"RPYALIVE", b"RPYCHUNK"
CHUNK_HEADER = np.dtype(
    [
        ("use", "S8"),
        ("size", "<u4"),
        ("tid", "<u4"),
        ("entry_count", "<u4"),  # in a ledger, the bytes of a slot
        ("checksum", "<u4"),
        ("created_ns", "<i8"),
        ("sealed_ns", "<i8"),
        ("earliest_ns", "<i8"),
        ("thread_name", "S16"),
        ("last_correlation_id", "<i8"),
        ("process_start_ns", "<i8"),
        ("number", "<i8"),
        ("offset", "<i8"),
    ]
)
ENTRY_BYTES = 16
OWN_NUMBERS = 127  # the kind of an entry that only continues the one before it
FIRST_SLOT_OFFSET = 128
SLOT_WORDS = 7  # before its payload
VERSION_1_HEADER_BYTES = 64


class RecordKind(IntEnum):
    STRING = 1
    FACT = 2
    DIAGNOSTIC = 3
    AGENT = 4
    FUNCTION = 5
    CALL = 6
    KERNEL = 7
    HIP_OPERATION = 8  # in version 1 alone
    HSA_COPY = 9
    MARKER = 10
    MEMORY_POOL = 11
    TRANSFER = 12
    WORKER_LINK = 13
    PLACEMENT = 14
    STANDING_CALL = 15
    STANDING_PROVENANCE = 16
    STANDING_CAPTURE_RANGE = 17
    STANDING_RANGE = 30
    MODULE = 48
    PYTHON_CODE = 49
    STACK = 50
    PROVENANCE = 54
    CAPTURE_RANGE = 55


COUNTER_KINDS = range(32, 48)
# The second range is of the stacks, graphs and communicators that other records name.
DEFINITION_KINDS = frozenset((*range(1, 6), RecordKind.MEMORY_POOL, COUNTER_KINDS[0], *range(48, 64)))
KNOWN_KINDS = frozenset((*RecordKind, *COUNTER_KINDS, *DEFINITION_KINDS))
# Their times are the host's.
HOST_KINDS = (RecordKind.CALL, RecordKind.MARKER)
WORK_KINDS = (RecordKind.KERNEL, RecordKind.HIP_OPERATION, RecordKind.TRANSFER, RecordKind.HSA_COPY)
