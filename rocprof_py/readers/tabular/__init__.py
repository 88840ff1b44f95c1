"""Reads CSV as profilers write it and as people save it again, in typed column batches."""

from rocprof_py.readers.tabular.batches import first_rows, read_batches
from rocprof_py.readers.tabular.columns import Column, integer, number, text, time
from rocprof_py.readers.tabular.header import Header, find_header

__all__ = [
    "Column",
    "Header",
    "find_header",
    "first_rows",
    "integer",
    "number",
    "read_batches",
    "text",
    "time",
]
