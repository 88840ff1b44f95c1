"""The native scanner, which picks named fields out of a run of JSON values as Arrow columns.

It is native because orjson must hold a whole document, and rounds times in microseconds to doubles.
"""

import ctypes
import functools
import weakref
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rocprof_py.model.columns import as_text, to_arrow
from rocprof_py.resources import library_path


class Kind(IntEnum):
    INTEGER = 0  # Also a number in quotes, decimal or hexadecimal. Anything else is null.
    MICROSECONDS = 1  # As exact integer nanoseconds.
    TEXT = 2
    JSON = 3  # The value as it is written, without white space.


class Field(NamedTuple):
    """A path such as `args.grid.0`. With `*` for every element of an array, the column holds lists."""

    path: str
    kind: Kind = Kind.INTEGER


class Stop(IntEnum):
    ENOUGH_ROWS = 0
    END_OF_ARRAY = 1
    END_OF_TEXT = 2
    MALFORMED = 3
    TOO_DEEP = 4


class _ScanView(ctypes.Structure):
    _fields_ = (
        ("stop", ctypes.c_int64),
        ("consumed", ctypes.c_int64),
        ("rows", ctypes.c_int64),
        ("starts", ctypes.c_void_p),
    )


class _ColumnView(ctypes.Structure):
    _fields_ = (
        ("count", ctypes.c_int64),
        ("rows", ctypes.c_void_p),
        ("numbers", ctypes.c_void_p),
        ("text", ctypes.c_void_p),
    )


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_path("librocprof_py_json.so")))
    handle, text, size, integer = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int32
    library.json_scanner_new.restype = handle
    library.json_scanner_free.argtypes = [handle]
    library.json_scanner_add_field.argtypes = [handle, text, integer]
    library.json_scanner_scan.argtypes = [handle, text, size, size, integer]
    library.json_scanner_scan.restype = _ScanView
    library.json_scanner_column.argtypes = [handle, size]
    library.json_scanner_column.restype = _ColumnView
    return library


class Scan(NamedTuple):
    stop: Stop
    end: int  # Where the first value that was not read begins.
    starts: NDArray[np.int64]  # Where each value that was read begins.


class Scanner:
    def __init__(self, fields: Mapping[str, Field]) -> None:
        self._fields = fields
        self._rows = 0
        self._handle = _library().json_scanner_new()
        weakref.finalize(self, _library().json_scanner_free, self._handle)
        for field in fields.values():
            _library().json_scanner_add_field(self._handle, field.path.encode(), field.kind)

    def scan(self, text: bytes, start: int, max_rows: int) -> Scan:
        view = _library().json_scanner_scan(self._handle, text, len(text), start, max_rows)
        self._rows = view.rows
        return Scan(Stop(view.stop), start + view.consumed, start + _copy(view.starts, view.rows, np.int64))

    def columns(self) -> dict[str, pa.Array]:
        """The fields of the values that the last scan read."""
        fields = enumerate(self._fields.items())
        return {name: self._column(index, field) for index, (name, field) in fields}

    def _column(self, index: int, field: Field) -> pa.Array:
        view = _library().json_scanner_column(self._handle, index)
        rows = _copy(view.rows, view.count, np.int32)
        numbers = _copy(view.numbers, view.count, np.int64)
        values = _strings(view.text, numbers) if field.kind in (Kind.TEXT, Kind.JSON) else to_arrow(numbers)
        if "*" in field.path:
            offsets = np.searchsorted(rows, np.arange(self._rows + 1)).astype(np.int32)
            return pa.ListArray.from_arrays(offsets, values)
        places = np.full(self._rows, -1)
        places[rows] = np.arange(len(rows))
        return values.take(to_arrow(places, null=-1))


def _copy(address: int | None, count: int, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    return np.frombuffer(ctypes.string_at(address or 0, count * np.dtype(dtype).itemsize), dtype)


def _strings(address: int | None, ends: NDArray[np.int64]) -> pa.Array:
    offsets = np.concatenate([[0], ends]).astype(np.int32)
    text = ctypes.string_at(address or 0, int(offsets[-1]))
    raw = pa.Array.from_buffers(pa.binary(), len(ends), [None, pa.py_buffer(offsets), pa.py_buffer(text)])
    return as_text(raw)
