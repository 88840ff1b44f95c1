"""The workload: launches of a few kernels on two streams, with a copy at every tenth step."""

from collections.abc import Iterator
from typing import NamedTuple

PID = 4242
HOST = "node7"
GPU_NODE = 2  # After two CPUs.
KERNELS = (
    "scale(float*, float const*, long)",
    "void reduce<float, 256>(float const*, float*, unsigned long)",
    "Cijk_Alik_Bljk_HHS_BH_MT128x128x32_MI32x32x8x1_SN_1LDSB1_APM1_ABV0_ACED0_AF0EM8_AF1EM1_WG64_4_1",
)
WORKGROUP = 256
COPY_BYTES = 4096
CALL_NS = 3_001
_START_NS = 987_654_321_000_123


class Step(NamedTuple):
    """One call and its GPU work."""

    id: int
    is_copy: bool
    kernel: int
    blocks: int
    stream: int
    call_ns: int
    begin_ns: int
    end_ns: int


def steps(count: int) -> Iterator[Step]:
    for number in range(1, count + 1):
        call_ns = _START_NS + 20_000 * number
        end_ns = call_ns + 6_000 + number * 7919 % 9_000
        yield Step(
            number,
            number % 10 == 0,
            number % 3,
            1 + number % 7,
            1 + number % 2,
            call_ns,
            call_ns + 5_000,
            end_ns,
        )
