"""Arrows: from a call to each op that it issued, and from an op to what waited for it.

An arrow knows its two slices by their keys. Launch arrows have even ids and wait arrows odd ones.
"""

from collections.abc import Callable

import numpy as np

from rocprof_py.analysis.numberings import IdSet
from rocprof_py.analysis.records import column_batches
from rocprof_py.analysis.selection import OPS_AND_CALLS, RowSelection
from rocprof_py.analysis.sorted_rows import SortedColumn
from rocprof_py.base.arrays import spread_runs
from rocprof_py.base.columns import Integers, Mask
from rocprof_py.model.batches import OpKind
from rocprof_py.store.database import Database
from rocprof_py.timeline import keys
from rocprof_py.timeline.model import ArrowEnds, Slices

_OP_BITS = 32
_OP_MASK = (1 << _OP_BITS) - 1


def read_launches(database: Database, selection: RowSelection) -> SortedColumn:
    """Each launch as one integer, with the call's id above the op's."""
    sql = f"""
        SELECT op.api_id << {_OP_BITS} | op.id AS launch FROM {OPS_AND_CALLS}
        WHERE op.api_id NOT NULL AND op.kind != {OpKind.BARRIER:d} AND {selection.has_op}"""
    return SortedColumn(batch["launch"] for batch in column_batches(database, sql))


class Arrows:
    def __init__(self, launches: SortedColumn, wait_sources: Integers, wait_targets: Integers) -> None:
        self._launches = launches
        self._wait_sources, self._wait_targets = wait_sources, wait_targets
        self._by_source, self._by_target = np.argsort(wait_sources), np.argsort(wait_targets)
        self._launch_started = IdSet()

    def among(self, is_drawn: Callable[[Integers], Mask]) -> "Arrows":
        """The arrows whose slices are both drawn, by a test of keys."""
        launches = (some[is_drawn(keys.of(keys.OP, some & _OP_MASK))] for some in self._launches.batches())
        waits = is_drawn(self._wait_sources) & is_drawn(self._wait_targets)
        return Arrows(SortedColumn(launches), self._wait_sources[waits], self._wait_targets[waits])

    def ends(self, slices: Slices) -> tuple[ArrowEnds, ArrowEnds]:
        """The outgoing and the incoming arrows of a batch. Calls must come before ops."""
        kinds, ids = keys.split(slices.key)
        outgoing = self._launches_from(kinds, ids), _waits_at(slices.key, self._wait_sources, self._by_source)
        incoming = self._launches_to(kinds, ids), _waits_at(slices.key, self._wait_targets, self._by_target)
        return ArrowEnds.of(len(slices), *outgoing), ArrowEnds.of(len(slices), *incoming)

    def _launches_from(self, kinds: Integers, ids: Integers) -> tuple[Integers, Integers]:
        calls = np.flatnonzero(kinds == keys.CALL)
        lowest = ids[calls] << _OP_BITS
        with self._launches.opened() as launches:
            rows, positions = _within(launches, lowest, lowest | _OP_MASK)
            op_ids = launches[positions] & _OP_MASK
        self._launch_started.add(op_ids)
        return calls[rows], 2 * op_ids + 2

    def _launches_to(self, kinds: Integers, ids: Integers) -> tuple[Integers, Integers]:
        ops = np.flatnonzero(kinds == keys.OP)
        ops = ops[self._launch_started.has(ids[ops])]
        return ops, 2 * ids[ops] + 2


def _waits_at(key: Integers, ends: Integers, order: Integers) -> tuple[Integers, Integers]:
    rows, positions = _within(ends[order], key, key)
    return rows, 2 * order[positions] + 1


def _within(ordered: Integers, lowest: Integers, highest: Integers) -> tuple[Integers, Integers]:
    """Every pair (i, j) with lowest[i] <= ordered[j] <= highest[i]."""
    if not len(ordered) or not len(lowest):
        return lowest[:0], lowest[:0]
    # A batch needs only a short stretch, which stays in the cache.
    start = ordered.searchsorted(lowest.min())
    near = ordered[start : ordered.searchsorted(highest.max(), "right")]
    return spread_runs(start + near.searchsorted(lowest), start + near.searchsorted(highest, "right"))
