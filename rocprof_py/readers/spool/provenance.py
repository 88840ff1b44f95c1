"""Where ops come from beyond their HIP call: the nodes of graphs, and the operations of RCCL."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from rocprof_py.base.arrays import find_rows, numbered
from rocprof_py.base.columns import UNKNOWN, Integers, encoded
from rocprof_py.model.batches import MarkerKind, OpKind
from rocprof_py.model.kernel_names import is_collective, kernel_name
from rocprof_py.model.sink import Sink
from rocprof_py.readers.spool.file import SpoolFile
from rocprof_py.readers.spool.layout import RecordKind
from rocprof_py.readers.spool.records import Records
from rocprof_py.readers.spool.stacks.reader import StackReader

PROVENANCE_KINDS = (RecordKind.CAPTURE_RANGE, RecordKind.PROVENANCE)
_KINDS_UNDER_A_LIMIT = (RecordKind.STANDING_CAPTURE_RANGE, RecordKind.STANDING_PROVENANCE)

_WORD_OF_OP = {RecordKind.KERNEL: 2, RecordKind.TRANSFER: 8}
_NODE_WORDS = ("graph_id", "graph_node", "stack_key", "capture_key")
_NO_NODE = (
    "the node of this work in its graph is not sure, so it has no graph_node, and not the range or the "
    "stack of its capture"
)


class ProvenanceReader:
    def __init__(self, process_id: int, sink: Sink, strings: Mapping[int, str], stacks: StackReader) -> None:
        self._process_id, self._sink, self._strings, self._stacks = process_id, sink, strings, stacks
        # In order of id: the ids, and then the words of `_NODE_WORDS`.
        self._nodes = np.zeros((1 + len(_NODE_WORDS), 0), np.int64)
        self._collectives: dict[int, tuple[dict[str, Any], int]] = {}  # with the id of a captured call
        self._range_keys: dict[tuple[int, int, str | None], int] = {}
        self._key_of_range: dict[int, int] = {}

    def define(self, kind: int, definitions: Records) -> None:
        """Give each kind in the order of `PROVENANCE_KINDS`, before the ops that name them."""
        if kind == RecordKind.CAPTURE_RANGE:
            self._define_ranges(definitions.take(np.argsort(definitions.id)))
            return
        words = np.array([definitions.id, *map(definitions.word, range(len(_NODE_WORDS)))])
        self._nodes = np.hstack([self._nodes, words])
        if (np.diff(self._nodes[0]) < 0).any():
            self._nodes = self._nodes[:, np.argsort(self._nodes[0])]
        collectives = definitions.take(np.flatnonzero(definitions.word(4) != UNKNOWN))
        for key, *facts, call in zip(
            collectives.id.tolist(), *(collectives.word(word).tolist() for word in range(4, 12)), strict=True
        ):
            self._collectives[key] = self._describe(*facts), call

    def define_standing(self, file: SpoolFile, first_call_ns: int) -> None:
        """Under --max-spool a definition is in the ledger, and once its graph has gone among the events.

        That may be before a window that has its ops, but not before the call that launched them.
        """
        opened = file.events  # First, since opening chunks takes them out of `event_headers`.
        sealed_ns = file.event_headers["sealed_ns"]
        chunks = opened + file.peek(np.flatnonzero(sealed_ns >= first_call_ns).tolist())
        for kind, standing in zip(PROVENANCE_KINDS, _KINDS_UNDER_A_LIMIT, strict=True):
            parts = (file.ledger(standing), *(each.compacted() for each in file.records(standing, chunks)))
            if len(found := Records.concatenate(parts)):
                self.define(kind, found.take(np.unique(found.id, return_index=True)[1]))

    @property
    def has_any(self) -> bool:
        return bool(self._nodes.size)

    def columns(self, kind: int, ops: Records) -> dict[str, Any]:
        if not self.has_any or kind not in _WORD_OF_OP:
            return {}
        words = ops.word(_WORD_OF_OP[RecordKind(kind)])
        rows = find_rows(self._nodes[0], words & 0xFFFFFFFF)
        columns = dict(zip(_NODE_WORDS, np.where(rows >= 0, self._nodes[1:, rows], UNKNOWN), strict=True))
        columns = {name: values for name, values in columns.items() if (values > 0).any()} | {
            "graph_node": columns["graph_node"]
        }
        if "stack_key" in columns:
            columns["stack_key"] = self._stacks.keys(columns["stack_key"])
        if "capture_key" in columns:
            ids, places = numbered(columns["capture_key"])
            keys = [self._key_of_range.get(range_id, UNKNOWN) for range_id in ids.tolist()]
            columns["capture_key"] = np.array(keys, np.int64)[places]
        if "graph_id" in columns:
            is_work = ops.code != OpKind.BARRIER if kind == RecordKind.TRANSFER else True
            unsure = (columns["graph_id"] != UNKNOWN) & (columns["graph_node"] == UNKNOWN) & is_work
            self._sink.diagnostics.add("graph_node_unknown", "info", _NO_NODE, count=int(unsure.sum()))
        if self._collectives and kind == RecordKind.KERNEL:
            return columns | {"args": self._args(ops, words)}
        return columns

    def _define_ranges(self, ranges: Records) -> None:
        """Threads that capture at once may each define a range several times."""
        names = [self._strings.get(name) for name in ranges.word(1).tolist()]
        identities = zip(ranges.word(0).tolist(), ranges.begin_ns.tolist(), names, strict=True)
        for range_id, identity in zip(ranges.id.tolist(), identities, strict=True):
            self._key_of_range[range_id] = self._range_keys.setdefault(identity, range_id)
        new = [row for row, key in enumerate(ranges.id.tolist()) if self._key_of_range[key] == key]
        ranges = ranges.take(np.array(new, np.int64))
        self._sink.add_capture_ranges(
            {
                "process_id": self._process_id,
                "key": ranges.id,
                "parent_key": [self._key_of_range.get(parent, parent) for parent in ranges.word(2).tolist()],
                "tid": ranges.word(0),
                "begin_ns": ranges.begin_ns,
                "kind": np.where(ranges.code == 0, MarkerKind.PUSH_POP, MarkerKind.START_STOP),
                "name": [names[row] for row in new],
            }
        )

    def _describe(
        self, name: int, dtype: int, communicator: int, rank: int, size: int, size_bytes: int, calls: int
    ) -> dict[str, Any]:
        """Under PyTorch's names, where it has one."""
        facts = {
            "Collective name": self._strings.get(name),
            "dtype": self._strings.get(dtype),
            "Bytes": size_bytes,
            "Process Group Name": None if communicator == UNKNOWN else hex(communicator),
            "Rank": rank,
            "Group size": size,
            "RCCL calls": calls,
        }
        return {key: value for key, value in facts.items() if value not in (None, UNKNOWN)}

    def _args(self, kernels: Records, words: Integers) -> Any:
        places, texts = np.full(len(kernels), UNKNOWN), []
        rows = np.flatnonzero(np.isin(words & 0xFFFFFFFF, list(self._collectives)))
        names = kernels.word(0)[rows]
        # Another thread may launch on the same stream while RCCL does.
        of_rccl = [
            name for name in set(names.tolist()) if is_collective(kernel_name(self._strings.get(name, "")))
        ]
        rows = rows[np.isin(names, of_rccl)]
        for word, launch in zip(words[rows].tolist(), kernels.id[rows].tolist(), strict=True):
            facts, call = self._collectives[word & 0xFFFFFFFF]
            call = launch - (word >> 32) if word >> 32 else call
            texts.append(
                orjson.dumps(facts if call == UNKNOWN else facts | {"RCCL correlation id": call}).decode()
            )
        places[rows] = np.arange(len(rows))
        return encoded(places, texts)
