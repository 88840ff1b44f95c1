"""Conversions between Arrow columns, which can hold NULL, and numpy arrays, which are quick to work on."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]
Reals: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# Stands for NULL in an array of integers.
UNKNOWN = int(np.iinfo(np.int64).min)
# An end time for what never ended.
FOREVER = int(np.iinfo(np.int64).max)


def whole(column: pa.Array) -> pa.Array:
    """The column as one array, where it was in chunks."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def to_numpy(column: pa.Array, null: int = UNKNOWN) -> Integers:
    """An integer column with `null` for NULL. The result may be read-only.

    pyarrow's own conversions import pandas, which takes longer than converting a small trace.
    """
    if column.null_count == len(column):
        return np.full(len(column), null, np.int64)
    column = whole(column)
    if column.type != pa.int64():
        column = column.cast(pa.int64(), safe=False)
    validity, data = column.buffers()
    values = np.frombuffer(data, np.int64, len(column), 8 * column.offset)
    if not column.null_count:
        return values
    bits = np.unpackbits(
        np.frombuffer(validity, np.uint8), count=column.offset + len(column), bitorder="little"
    )
    return np.where(bits[column.offset :].view(np.bool_), values, null)


def to_reals(column: pa.Array) -> Reals:
    """A float64 column with NaN for NULL."""
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    return to_numpy(whole(column).view(pa.int64()), int(np.float64(np.nan).view(np.int64))).view(np.float64)


def to_arrow(values: NDArray[Any], null: int = UNKNOWN) -> pa.Array:
    """An int64 column that is NULL where `values` is `null`."""
    values = np.ascontiguousarray(values, np.int64)
    validity = None
    if values.min(initial=FOREVER) <= null and not (known := values != null).all():
        validity = pa.py_buffer(np.packbits(known, bitorder="little"))
    return pa.Array.from_buffers(pa.int64(), len(values), [validity, pa.py_buffer(values)])


def binary_column(cells: Sequence[bytes]) -> pa.Array:
    ends = np.cumsum([0, *map(len, cells)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(cells))]
    return pa.Array.from_buffers(pa.large_binary(), len(cells), buffers)


def text_column(texts: Sequence[str]) -> pa.Array:
    return binary_column([text.encode(errors="backslashreplace") for text in texts]).view(pa.large_string())


def as_text(column: pa.Array) -> pa.Array:
    """A column of text or bytes as large_string. Bytes that are not UTF-8 are spelt out as \\xNN."""
    column = whole(column)
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices)
    try:
        if column.type != pa.large_binary():
            return column if column.type == pa.large_string() else column.cast(pa.large_string())
        # A cast would load pyarrow.compute, which most commands do not need.
        text = column.view(pa.large_string())
        text.validate(full=True)
        return text
    except pa.ArrowInvalid:
        cells = column.to_pylist()
        texts = [None if cell is None else cell.decode(errors="backslashreplace") for cell in cells]
        return pa.array(texts, pa.large_string())


def encoded(entries: NDArray[Any], texts: "Sequence[str] | pa.Array") -> pa.Array:
    """texts[entries] as a dictionary column, NULL where an entry is UNKNOWN."""
    return pa.DictionaryArray.from_arrays(
        to_arrow(entries), text_column(texts) if isinstance(texts, Sequence) else texts
    )


def is_shared_text(column: pa.Array, *, with_nulls: bool = False) -> bool:
    """Whether it is a plain dictionary column, as `encoded` makes them, which native loops can read."""
    if column.type != pa.dictionary(pa.int64(), pa.large_string()) or (column.null_count and not with_nulls):
        return False
    return len(column.dictionary) > 0 and column.dictionary.offset == column.dictionary.null_count == 0


def as_shared_text(column: pa.Array) -> pa.Array:
    """A text column as `encoded` would make it, with no entry twice. One with NULLs is left as it is."""
    if is_shared_text(column):
        distinct = column.dictionary.dictionary_encode()
        return encoded(to_numpy(distinct.indices).take(to_numpy(column.indices)), distinct.dictionary)
    if column.type != pa.large_string() or column.null_count:
        return column
    distinct = column.dictionary_encode()
    return encoded(to_numpy(distinct.indices), distinct.dictionary)


def only_where(mask: Mask, values: Integers) -> pa.Array:
    return to_arrow(np.where(mask, values, UNKNOWN)) if mask.any() else pa.nulls(len(mask), pa.int64())


def real_column(values: Reals) -> pa.Array:
    """NULL where a value is NaN."""
    validity = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    return pa.Array.from_buffers(
        pa.float64(), len(values), [validity, pa.py_buffer(np.ascontiguousarray(values))]
    )


def repeated(text: str, count: int) -> pa.Array:
    return encoded(np.zeros(count, np.int64), [text])


def with_texts(texts: pa.Array, rows: Mask | Integers, replacements: "list[str] | pa.Array") -> pa.Array:
    """The dictionary column `texts`, with other texts in some rows."""
    if not len(replacements):
        return texts
    added = text_column(replacements) if isinstance(replacements, list) else replacements
    entries = to_numpy(texts.indices).copy()
    entries[rows] = len(texts.dictionary) + np.arange(len(replacements))
    return encoded(entries, pa.concat_arrays([texts.dictionary, added]))
