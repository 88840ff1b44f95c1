"""A job whose ranks each have a clock of their own, with the truth about it."""

import random
from dataclasses import dataclass

from rocprof_py.model.batches import OpKind
from rocprof_py.store.writer import TraceWriter

START_NS = 5_000_000_000_000
WALL_NS = 1_790_000_000_000_000_000
STEP_NS = 10_000_000
ALL_REDUCE = "ncclDevKernel_Generic(ncclDevComm*, channelMasks, ncclWork*)"


@dataclass
class Rank:
    number: int
    offset_ns: int = 0
    drift: float = 0
    wall_error_ns: int | None = None  # None: it records no wall clock
    compute_ns: int = 4_000_000
    groups: tuple[str, ...] = ("world",)
    host: str | None = None

    def reading(self, true_ns):
        return true_ns + self.offset_ns + round(self.drift * (true_ns - START_NS))


def step_begin(step):
    return START_NS + step * STEP_NS


def write_rank(path, rank, steps=100, jitter_ns=2000):
    """Each step computes, then joins a collective that ends, give or take the jitter, 9 ms into the step."""
    noise, ops = random.Random(rank.number), []
    for step in range(steps):
        computed = step_begin(step) + rank.compute_ns
        ops.append(("step", None, step_begin(step), computed))
        for index, group in enumerate(rank.groups):
            args = f'{{"Collective name": "allreduce", "Process Group Name": "{group}"}}'
            end = step_begin(step) + 9_000_000 + noise.randint(-jitter_ns, jitter_ns)
            ops.append((ALL_REDUCE, args, computed + index, end))
    names, args, begins, ends = zip(*ops, strict=True)
    with TraceWriter(path) as writer:
        process = writer.process(4242, host=rank.host or f"node{rank.number}", rank=rank.number)
        times = {"begin_ns": list(map(rank.reading, begins)), "end_ns": list(map(rank.reading, ends))}
        writer.add_ops(
            {
                "process_id": process,
                "kind": OpKind.KERNEL,
                "gpu": 0,
                "name": list(names),
                "args": list(args),
                **times,
            }
        )
        for true_ns in (step_begin(0), step_begin(steps)) if rank.wall_error_ns is not None else ():
            writer.add_clock_pair(process, rank.reading(true_ns), WALL_NS + true_ns + rank.wall_error_ns, 50)
    return path


def write_job(folder, ranks, **settings):
    folder.mkdir(exist_ok=True)
    for rank in ranks:
        write_rank(folder / f"job.rank{rank.number}.db", rank, **settings)
    return folder
