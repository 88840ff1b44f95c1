"""Hands Arrow and numpy columns to native code, as columns.h declares them, and copies its results."""

import ctypes
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rocprof_py.base.columns import Integers, as_text, is_shared_text, whole


class CellType(IntEnum):
    NULL = 0
    INTEGER = 1
    REAL = 2
    TEXT = 3


class NativeColumn(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_uint8),
        ("offset", ctypes.c_int64),
        ("validity", ctypes.c_void_p),
        ("values", ctypes.c_void_p),
        ("text", ctypes.c_void_p),
        ("entries", ctypes.c_void_p),
    )


def _plain(array: pa.Array) -> tuple[CellType, pa.Array]:
    array = whole(array)
    if is_shared_text(array, with_nulls=True):
        return CellType.TEXT, array
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_null(array.type):
        return CellType.NULL, array
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        return CellType.INTEGER, array if array.type == pa.int64() else array.cast(pa.int64(), safe=False)
    if pa.types.is_floating(array.type):
        return CellType.REAL, array.cast(pa.float64())
    return CellType.TEXT, array if array.type == pa.large_string() else array.cast(pa.large_binary())


def native_columns(arrays: Iterable[pa.Array]) -> ctypes.Array[Any]:
    """An array of `Column`, which keeps the memory that it points to alive."""
    plain = [_plain(array) for array in arrays]
    columns: Any = (NativeColumn * len(plain))()
    for index, (cell_type, array) in enumerate(plain):
        addresses = [buffer and buffer.address for buffer in array.buffers()]
        if pa.types.is_dictionary(array.type):
            (validity, entries), (_, offsets, text) = addresses, array.dictionary.buffers()
            addresses = [validity, offsets.address, text and text.address, entries]
        columns[index] = NativeColumn(cell_type, array.offset, *(address or None for address in addresses))
    columns.arrays = plain
    return columns


def pointer(values: NDArray[Any], dtype: type = np.int64) -> ctypes.c_void_p:
    """A pointer to `values` as a contiguous array of `dtype`. It keeps that array alive."""
    return np.ascontiguousarray(values, dtype).ctypes.data_as(ctypes.c_void_p)


size = ctypes.c_int64  # a count, as the loops take it


def copied(address: int | None, count: int, dtype: type = np.uint8) -> NDArray[Any]:
    """An array of what native code left at an address; zeros if that is null."""
    values: NDArray[Any] = np.empty(count, dtype) if address else np.zeros(count, dtype)
    if address:
        ctypes.memmove(values.ctypes.data, address, values.nbytes)
    return values


def copied_texts(address: int | None, offsets: Integers, validity: pa.Buffer | None = None) -> pa.Array:
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(copied(address, offsets[-1]))]
    return as_text(pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers))
