"""Looking up and grouping the rows of numpy columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocprof_py.base.columns import UNKNOWN, Integers, Mask

# Stands for "no row" in an array of row numbers.
NONE = -1


def known(value: int | np.integer[Any]) -> int | None:
    return None if value == UNKNOWN else int(value)


def first_known(preferred: Integers, fallback: "Integers | int") -> Integers:
    return np.where(preferred != UNKNOWN, preferred, fallback)


def take(values: NDArray[Any], rows: NDArray[np.signedinteger[Any]], missing: Any = NONE) -> NDArray[Any]:
    """values[rows], with `missing` where the row is NONE."""
    if not len(values):
        return np.full(len(rows), missing, np.result_type(values, missing))
    found = values.take(rows) if values.flags.c_contiguous else values[rows]
    found = found.astype(np.result_type(values, missing), copy=False)
    np.copyto(found, missing, where=rows == NONE)
    return found


def is_any(values: NDArray[Any], few: Iterable[int]) -> Mask:
    """As np.isin, which is slower for a few."""
    found = np.zeros(len(values), np.bool_)
    for value in few:
        found |= values == int(value)
    return found


def find_rows(sorted_ids: Integers, wanted: Integers) -> Integers:
    """Where each wanted id is, or NONE."""
    if not len(sorted_ids):
        return np.full(len(wanted), NONE)
    first, last = int(sorted_ids[0]), int(sorted_ids[-1])
    if last - first + 1 == len(sorted_ids) and (sorted_ids[1:] != sorted_ids[:-1]).all():
        return np.where((wanted >= first) & (wanted <= last), wanted - first, NONE)
    rows = np.minimum(np.searchsorted(sorted_ids, wanted), len(sorted_ids) - 1)
    return np.where(sorted_ids[rows] == wanted, rows, NONE)


def inverse(order: Integers) -> Integers:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def group_numbers(*keys: Integers) -> Integers:
    """For rows sorted by the keys: a number that rises whenever one of them changes."""
    changes = np.zeros(len(keys[0]), np.bool_)
    for key in keys:
        changes[1:] |= key[1:] != key[:-1]
    return np.cumsum(changes, dtype=np.int64)


def rows_by_value(values: Integers) -> list[tuple[int, Integers]]:
    """Each distinct value, rising, with the rows that hold it."""
    if not len(values):
        return []
    if values.strides == (0,) or (values == values[0]).all():
        return [(int(values[0]), np.arange(len(values)))]
    # numpy sorts 16-bit numbers in linear time.
    lowest = int(values.min())
    keys = values
    if (span := int(values.max()) - lowest) < 1 << 16:
        keys = np.subtract(
            values, lowest, out=np.empty(len(values), np.min_scalar_type(span)), casting="unsafe"
        )
    order = np.argsort(keys, kind="stable")
    ordered = keys.take(order)
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    return [(int(values[rows[0]]), rows) for rows in np.split(order, starts)]


def numbered(values: Integers) -> tuple[Integers, Integers]:
    """The distinct values, rising, and the index among them of each value."""
    lowest, highest = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    if lowest == UNKNOWN < highest:
        # Just below the others, it leaves the span narrow. Less 1, it wraps around to the top.
        stand_in = int((values - 1).min())
        if stand_in > UNKNOWN and highest - stand_in <= len(values):
            distinct, indices = numbered(np.maximum(values, stand_in))
            distinct[0] = UNKNOWN
            return distinct, indices
    if highest - lowest > len(values):
        ordered = np.sort(values)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        return distinct, np.searchsorted(distinct, values)
    if lowest == highest and len(values):
        return np.array([lowest]), np.zeros(len(values), np.int64)
    offsets = values - lowest
    is_present = np.zeros(highest - lowest + 1, np.bool_)
    is_present[offsets] = True
    return np.flatnonzero(is_present) + lowest, (np.cumsum(is_present) - 1).take(offsets)


def number_keys(*keys: NDArray[Any]) -> tuple[Integers, Integers]:
    """A number from 0 for each row's keys, rising with them, and the first row of each number."""
    numbers = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        if len(key) and key.strides != (0,) and key.min() != key.max():
            distinct, indices = numbered(key.astype(np.int64, copy=False))
            numbers = numbered(numbers * len(distinct) + indices)[1] if numbers.any() else indices
    first_rows = np.empty(numbers.max(initial=NONE) + 1, np.int64)
    first_rows[numbers[::-1]] = np.arange(len(numbers))[::-1]  # of repeated places, the last one stays
    return numbers, first_rows


def distinct_keys(*keys: NDArray[Any]) -> tuple[list[tuple[int, ...]], Integers]:
    """The distinct rows of some columns, rising, and the index among them of each row."""
    numbers, first_rows = number_keys(*keys)
    return list(zip(*(key[first_rows].tolist() for key in keys), strict=True)), numbers


def rows_by_key(*keys: NDArray[Any]) -> list[tuple[tuple[int, ...], Integers]]:
    """Like `rows_by_value`, for several columns."""
    distinct, numbers = distinct_keys(*keys)
    return [(distinct[number], rows) for number, rows in rows_by_value(numbers)]


def spread_runs(first: Integers, after: Integers) -> tuple[Integers, Integers]:
    """Every pair (i, j) with first[i] <= j < after[i]."""
    counts = np.maximum(after - first, 0)
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) + (first - (np.cumsum(counts) - counts))[runs]
