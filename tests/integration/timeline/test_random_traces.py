"""Seeded traces in which most stamps collide, through the lanes and both writers into the real Perfetto."""

import random

import pytest

from rocprof_py.model.batches import OpKind
from rocprof_py.timeline import ordering, reading
from tests.support.traces import call, op

T = 10**15


def crowded_records(seed):
    generator = random.Random(seed)
    span = generator.choice([8, 60, 600])

    def interval():
        begin = T + generator.randrange(span)
        return begin, begin + generator.choice([0, 0, 1, 1, 2, 5, span // 2, -1])

    def place():
        return {"pid": generator.choice([10, 20]), "tid": generator.choice([10, 11])}

    names = ["hipLaunchKernel", "hipGraphLaunch", "hipStreamSynchronize", "hipDeviceSynchronize", "hsa_call"]
    calls = [
        call(generator.choice(names), *interval(), number + 1, f"stream={generator.randrange(3)}", **place())
        for number in range(150)
    ]
    launches = [each for each in calls if each["name"].endswith("Launch") or "Kernel" in each["name"]]
    ops = []
    for number in range(150):
        issuer, kind = generator.choice(launches), generator.choice([*OpKind, OpKind.KERNEL])
        times = (0, 0) if generator.random() < 0.05 else interval()
        correlation_id = 0 if generator.random() < 0.1 else issuer["correlation_id"]
        ops.append(
            op(f"op{number}", *times, correlation_id, kind, pid=issuer["pid"], gpu=generator.randrange(2))
        )
    markers = [
        {"name": f"r{number}", "begin_ns": begin, "end_ns": max(begin, end), "kind": 2, **place()}
        for number, (begin, end) in enumerate(interval() for _ in range(30))
    ]
    return {"calls": calls, "ops": ops, "markers": markers}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_every_slice_and_arrow_survives(drawn, monkeypatch, seed):
    if seed % 3:  # Many batches; and for half of those seeds, a change to SQLite's sorter midway.
        monkeypatch.setattr(reading, "BATCH_ROWS", 37)
        monkeypatch.setattr(ordering, "BLOCK_IDS", 4)
        monkeypatch.setattr(ordering, "MAX_HELD_ROWS", 60 if seed % 3 == 1 else 1000)
    assert len(drawn(**crowded_records(seed)).launch_arrows()) > 50
