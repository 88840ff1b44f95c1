"""Walks a Kineto file: its events in batches, and what stands around them."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from rocprof_py.readers.jsonstream import Field, JsonCursor, MalformedJson

_KEPT_KEYS = (
    "schemaVersion",
    "baseTimeNanoseconds",
    "deviceProperties",
    "distributedInfo",
    "host_name",
    "hip_runtime_version",
    "trace_id",
)
_EVENT_START = re.compile(rb'\{\s*"ph"\s*:|\{\s*"name"\s*:\s*"[^"\n]{0,99}",\s*"ph"|\]\s*,\s*"traceName"')


class Document:
    def __init__(self, cursor: JsonCursor, on_bad_event: Callable[[int], None] = lambda line: None) -> None:
        self.outline: dict[str, Any] = {}
        self._cursor = cursor
        self._on_bad_event = on_bad_event

    def events(self, fields: Mapping[str, Field]) -> Iterator[pa.Table]:
        """`outline` is complete after the last batch."""
        if self._cursor.peek() == b"[":
            yield from self._event_array(fields)
            return
        for key in self._cursor.members():
            if key == "traceEvents":
                yield from self._event_array(fields)
            elif key in _KEPT_KEYS:
                self.outline[key] = self._cursor.value()
            else:
                self._cursor.skip()

    def _event_array(self, fields: Mapping[str, Field]) -> Iterator[pa.Table]:
        """Kineto does not escape the quotes in every name, so a malformed event is passed over."""
        batches = self._cursor.records(fields)
        while True:
            try:
                yield from batches
                return
            except MalformedJson:
                self._on_bad_event(self._cursor.line())
                self._cursor.resume_at(_EVENT_START)
                batches = self._cursor.remaining_records(fields)
