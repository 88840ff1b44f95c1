"""Delivers the events of a Kineto file.

Calls and GPU work are linked by `correlation`. The file's own arrows are ignored: they leave out graphs.
"""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rocprof_py.model.batches import DIRECTIONS, MarkerKind, OpKind
from rocprof_py.model.sink import Sink
from rocprof_py.readers.argument_text import argument_text
from rocprof_py.readers.jsonstream import CutJson, Field, JsonCursor, Kind, MalformedJson, report_early_end
from rocprof_py.readers.kineto.categories import Group, group_of
from rocprof_py.readers.kineto.document import Document
from rocprof_py.readers.kineto.processes import Processes
from rocprof_py.readers.kineto.survey import OWNER_FIELDS, Survey, integer_in
from rocprof_py.readers.launch_geometry import geometry, grid_is_in_work_items
from rocprof_py.readers.lookups import map_distinct, map_to_text, pick, split_by
from rocprof_py.readers.source import Source

_GRID, _BLOCK = ([f"{name}.{axis}" for axis in range(3)] for name in ("grid", "block"))
_FIELDS = {
    **OWNER_FIELDS,
    "phase": Field("ph", Kind.TEXT),
    "category": Field("cat", Kind.TEXT),
    "name": Field("name", Kind.TEXT),
    "tid": Field("tid"),
    "ts": Field("ts", Kind.MICROSECONDS),
    "dur": Field("dur", Kind.MICROSECONDS),
    "args": Field("args", Kind.JSON),
    "correlation_id": Field("args.correlation"),
    "thread_name": Field("args.name", Kind.TEXT),
    "collective": Field("args.Collective name", Kind.TEXT),
    "lds_bytes": Field("args.shared memory"),
    "vgpr_count": Field("args.registers per thread"),
    "queue": Field("args.hsa_queue"),
    **{name: Field(f"args.{name}") for name in ("device", "stream", "bytes", "size", *_GRID, *_BLOCK)},
    **{name: Field(f"args.{name}", Kind.TEXT) for name in ("dst", "src", "ptr", "kind", "grid", "block")},
}


def read_events(source: Source, sink: Sink) -> None:
    def on_bad_event(line: int) -> None:
        message = "an event is not valid JSON and is left out"
        sink.diagnostics.add("bad_record", "warning", message, source=source, line=line)

    survey = Survey(source)
    with source.open_text(sink) as stream:
        cursor = JsonCursor(stream, str(source))
        delivery = _Delivery(source, survey, cursor, sink)
        try:
            for events in Document(cursor, on_bad_event).events(_FIELDS):
                delivery.add(events)
        except (CutJson, MalformedJson) as fault:
            report_early_end(fault, source, cursor.line(), delivery.count, sink)
        delivery.finish()


class _Delivery:
    def __init__(self, source: Source, survey: Survey, cursor: JsonCursor, sink: Sink) -> None:
        self.count = 0
        self._source = source
        self._survey = survey
        self._cursor = cursor
        self._sink = sink
        self._base_ns = integer_in(survey.outline, "baseTimeNanoseconds") or 0
        self._processes = Processes(survey, sink)
        self._unread: Counter[str] = Counter()

    def add(self, events: pa.Table) -> None:
        for group, part in split_by(events, events["category"], group_of):
            if group is Group.FRAME:
                self._processes.name_threads(part.filter(pc.equal(part["name"], "thread_name")))
            elif group is Group.OTHER:
                self._unread.update(part["category"].to_pylist())
            else:
                self._add_group(group, self._with_times(part))
                self.count += part.num_rows

    def finish(self) -> None:
        self._processes.describe()
        for category, count in self._unread.most_common():
            message = f"events of category {category} have no place in the database and are left out"
            self._sink.diagnostics.add("unread_records", "info", message, count=count, source=self._source)

    def _with_times(self, events: pa.Table) -> pa.Table:
        is_whole = pc.and_(events["ts"].is_valid(), pc.or_(events["dur"].is_valid(), _is_instant(events)))
        if not pc.all(is_whole).as_py():
            broken = events.filter(pc.invert(is_whole))
            line = self._cursor.line(broken["position"][0].as_py())
            message = "an event has no usable ts or dur; its times are stored as unknown"
            self._sink.diagnostics.add(
                "bad_record", "warning", message, count=broken.num_rows, source=self._source, line=line
            )
        begin = pc.if_else(is_whole, pc.add(events["ts"], self._base_ns), None)
        end = pc.add(begin, events["dur"].fill_null(0))
        return events.append_column("begin_ns", begin).append_column("end_ns", end)

    def _add_group(self, group: Group, events: pa.Table) -> None:
        on_gpu = group in (Group.KERNEL, Group.COPY, Group.MEMSET)
        process_ids = (
            self._processes.of_gpu_events(events) if on_gpu else self._processes.of_host_events(events)
        )
        common = {"process_id": process_ids, **pick(events, "begin_ns", "end_ns", "name")}
        if group is Group.KERNEL:
            self._sink.add_ops({**common, **_op_columns(events), **self._kernel_columns(events)})
        elif on_gpu:
            self._sink.add_ops({**common, **_op_columns(events), **_transfer_columns(events, group)})
        elif group is Group.CALL:
            self._sink.add_calls({**common, **_call_columns(events)})
        elif group is Group.HOST_OP:
            self._sink.add_host_ops({**common, **pick(events, "tid", "category", "args")})
        else:
            kind = pc.if_else(_is_instant(events), int(MarkerKind.MARK), int(MarkerKind.PUSH_POP))
            self._sink.add_markers({**common, "tid": events["tid"], "kind": kind})

    def _kernel_columns(self, kernels: pa.Table) -> dict[str, Any]:
        # A kernel's grid is copied from its launch, unit and all. CUDA (with registers) has one unit.
        in_work_items = self._survey.grids_are_in_work_items(kernels["correlation_id"])
        in_work_items = pc.if_else(kernels["vgpr_count"].is_valid(), False, in_work_items)
        is_collective = kernels["collective"].is_valid()
        return {
            "kind": OpKind.KERNEL,
            **pick(kernels, "lds_bytes", "vgpr_count"),
            **_geometry(kernels, in_work_items),
            "collective": pc.if_else(is_collective, 1, None),
            "args": pc.if_else(is_collective, kernels["args"], None),
        }


def _call_columns(calls: pa.Table) -> dict[str, Any]:
    size = pc.coalesce(calls["bytes"], calls["size"])
    arguments = {
        **pick(calls, "ptr", "dst", "src"),
        "sizeBytes": size,
        **pick(calls, "kind", "grid", "block"),
    }
    return {
        **pick(calls, "tid", "correlation_id"),
        **_geometry(calls, map_distinct(calls["name"], grid_is_in_work_items, pa.bool_())),
        "domain": map_to_text(calls["name"], lambda name: "cuda" if (name or "").startswith("cu") else "hip"),
        "args": argument_text({**arguments, "sharedMemBytes": calls["lds_bytes"]}),
        "bytes": size,
        "stream": None,  # GPU events carry Kineto's own numbers, which no handle leads to.
    }


def _op_columns(ops: pa.Table) -> dict[str, Any]:
    return {
        **pick(ops, "correlation_id", "queue"),
        "device_id": pc.coalesce(ops["device"], ops["fused_pid"], ops["pid"]),
        "stream": pc.coalesce(ops["stream"], ops["tid"]),
    }


def _transfer_columns(ops: pa.Table, group: Group) -> dict[str, Any]:
    if group is Group.MEMSET:
        return {"kind": OpKind.MEMSET, "bytes": ops["bytes"]}
    return {"kind": OpKind.COPY, "bytes": ops["bytes"], "direction": map_to_text(ops["name"], _direction)}


def _direction(name: str | None) -> str | None:
    """From a name such as "Memcpy HtoD (Host -> Device)"."""
    words = (name or "").replace("PtoP", "DtoD").split()
    return next((word for word in words if word in DIRECTIONS), None)


def _geometry(events: pa.Table, in_work_items: pa.Array) -> dict[str, pa.Array]:
    return geometry(events.select(_GRID).columns, events.select(_BLOCK).columns, in_work_items)


def _is_instant(events: pa.Table) -> pa.Array:
    return map_distinct(events["phase"], lambda phase: phase in ("i", "I"), pa.bool_())
