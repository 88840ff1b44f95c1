"""The Chrome traces that PyTorch's profiler writes through Kineto."""

import re
from collections.abc import Sequence

from rocprof_py.model.sink import Sink
from rocprof_py.readers.base import Reader, Run
from rocprof_py.readers.kineto.events import read_events
from rocprof_py.readers.source import Source

_KINETO_KEYS = re.compile(
    rb'"(deviceProperties|baseTimeNanoseconds|distributedInfo|External id|Python id)"\s*:'
)
_KINETO_CATEGORIES = re.compile(
    rb'"cat"\s*:\s*"(cpu_op|cuda_runtime|gpu_memcpy|user_annotation|python_function)"'
)
_WEAKER_KEYS = re.compile(rb'"(schemaVersion|correlation)"\s*:')
_WORLD_SIZE = re.compile(rb'"world_size"\s*:\s*(\d+)')


class KinetoReader(Reader):
    name = "kineto"

    def recognises(self, source: Source) -> bool:
        head = source.text_head
        if not head.lstrip().startswith((b"{", b"[")):
            return False
        has_events = b'"traceEvents"' in head or b'"ph"' in head
        if _KINETO_KEYS.search(head):
            return has_events or b'"schemaVersion"' in head
        return has_events and bool(_KINETO_CATEGORIES.search(head) or _WEAKER_KEYS.search(head))

    def runs(self, sources: Sequence[Source]) -> list[Run]:
        return [Run(str(source), (source,), _job(source)) for source in sources]

    def read(self, run: Run, sink: Sink) -> None:
        read_events(run.sources[0], sink)


def _job(source: Source) -> str | None:
    """The ranks of a job write side by side, or into a folder each."""
    found = _WORLD_SIZE.search(source.text_head)
    if found is None or int(found[1]) < 2:
        return None
    folder = re.sub(r"(?i)(rank|node)[_-]?\d+$", "", str(source.path.parent))
    return f"{int(found[1])} ranks in {folder}"
