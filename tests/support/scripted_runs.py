"""Runs a scripted HIP program on paper, step by step, and gives its trace.

This shares nothing with the schedule package, so its times are an independent answer to a what-if.
"""

from collections import defaultdict

from hypothesis import strategies

from rocprof_py.model.batches import OpKind
from tests.support.traces import build_trace, call, op

CALL_NS, GAP_NS, LATENCY_NS, WAKE_NS = 10, 3, 7, 5
NON_BLOCKING = 1


def handle(stream):
    return f"stream={stream * 0x100:#x}"


class ScriptedRun:
    """Streams 1, 2, ... are created with `flags` first. The default stream comes with its first use."""

    def __init__(self, flags, steps, queues=4, factors=None, pid=100):
        self.calls, self.ops = [], []
        self._flags, self._queue_limit, self._factors, self._pid = flags, queues, factors or {}, pid
        self._now = 1000
        self._queue_of, self._events = {}, {}
        self._stream_free, self._queue_free = defaultdict(int), defaultdict(int)
        self._has_news = set()
        for stream, flag in enumerate(flags, 1):
            self._queue(stream)
            self._call("hipStreamCreateWithFlags", f"{handle(stream)}, flags={flag}")
        for name, *arguments in steps:
            getattr(self, name)(*arguments)

    def trace(self, path):
        return build_trace(path, calls=self.calls, ops=self.ops)

    def kernel(self, stream, name, length):
        stream = self._existing(stream)
        self._call("hipLaunchKernel", handle(stream))
        length = round(length / self._factors.get(name, 1))
        end = self._enqueue(stream, self.calls[-1]["end_ns"], LATENCY_NS + length)
        self._op(name, end - length, end, queue=self._queue(stream))

    def blocking_copy(self, length):
        end = self._enqueue(0, self._now, LATENCY_NS + length, on_queue=False)
        self._call("hipMemcpy", "dst=0x10, src=0x20, sizeBytes=8, kind=1", end)
        self._op("CopyHostToDevice", end - length, end, kind=OpKind.COPY)

    def record(self, stream, event):
        stream = self._existing(stream)
        self._events[event] = self._enqueue(stream, self._now)
        self._call("hipEventRecord", f"event={event + 1:#x}, {handle(stream)}")

    def wait(self, stream, event):
        if event in self._events:
            stream = self._existing(stream)
            self._enqueue(stream, max(self._now, self._events[event]))
            self._call("hipStreamWaitEvent", f"{handle(stream)}, event={event + 1:#x}, flags=0")

    def sync_event(self, event):
        if event in self._events:
            self._call("hipEventSynchronize", f"event={event + 1:#x}", self._events[event])

    def sync_stream(self, stream):
        stream = self._existing(stream)
        done = max(self._stream_free[other] for other in [stream, *(self._peers(0) if stream == 0 else [])])
        queue = self._queue(stream)
        if stream in self._has_news:
            done = self._queue_free[queue] = max(done, self._queue_free[queue])
        self._stream_free[stream] = done
        self._has_news.discard(stream)
        self._call("hipStreamSynchronize", handle(stream), done)

    def sync_device(self):
        self._call("hipDeviceSynchronize", "", max(self._stream_free.values(), default=0))

    def think(self, length):
        self._now += length

    def _existing(self, stream):
        return stream % (len(self._flags) + 1)

    def _peers(self, stream):
        blocking = [number for number, flag in enumerate(self._flags, 1) if flag != NON_BLOCKING]
        return blocking if stream == 0 else [0] if stream in blocking else []

    def _queue(self, stream):
        if stream not in self._queue_of:
            taken = list(self._queue_of.values())
            least_used = min(reversed(range(self._queue_limit)), key=taken.count)
            self._queue_of[stream] = len(taken) if len(taken) < self._queue_limit else least_used
        return self._queue_of[stream]

    def _enqueue(self, stream, ready, length=0, on_queue=True):
        queue = self._queue(stream)
        waits = [self._stream_free[other] for other in [stream, *self._peers(stream)]]
        end = self._stream_free[stream] = max(ready, *waits, self._queue_free[queue] * on_queue) + length
        if on_queue:
            self._queue_free[queue] = end
        self._has_news.add(stream)
        return end

    def _call(self, name, args, waits_until=None):
        end = self._now + CALL_NS if waits_until is None else max(self._now, waits_until) + WAKE_NS
        self.calls.append(call(name, self._now, end, len(self.calls) + 1, args, pid=self._pid))
        self._now = end + GAP_NS

    def _op(self, name, begin, end, **more):
        self.ops.append(op(name, begin, end, len(self.calls), pid=self._pid, **more))


def _step(name, *arguments):
    return strategies.tuples(strategies.just(name), *arguments)


_STREAM, _EVENT, _LENGTH = strategies.integers(0, 5), strategies.integers(0, 1), strategies.integers(1, 900)
_KERNEL = _step("kernel", _STREAM, strategies.sampled_from(["alpha", "beta"]), _LENGTH)
STREAM_FLAGS = strategies.lists(strategies.integers(0, 1), max_size=5)
STEPS = strategies.lists(
    strategies.one_of(
        *[_KERNEL.map(tuple) for _ in range(5)],
        _step("blocking_copy", _LENGTH),
        _step("record", _STREAM, _EVENT),
        _step("wait", _STREAM, _EVENT),
        _step("sync_event", _EVENT),
        _step("sync_stream", _STREAM),
        _step("sync_device"),
        _step("think", _LENGTH),
    ),
    min_size=8,
    max_size=40,
)


def times_of(records):
    return sorted((record["correlation_id"], record["begin_ns"], record["end_ns"]) for record in records)


def stored_times(database, table):
    return sorted(database.rows(f"SELECT correlation_id, begin_ns, end_ns FROM {table}"))
