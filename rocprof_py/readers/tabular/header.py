"""Finds the header of a CSV file below whatever was typed above it, and the separator in use."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from rocprof_py.limits import MAX_LINE_BYTES
from rocprof_py.readers.source import HEAD_BYTES, Source

SEPARATORS = ",;\t|"
LINES_SEARCHED = 50
_KNOWN_COLUMNS_NEEDED = 3

_LINE_END = re.compile(rb"\r{0,2}\n|\r")


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # As they are written.
    keys: tuple[str, ...]  # See `column_key`.
    separator: str
    line: int

    def has(self, *keys: str) -> bool:
        return all(key in self.keys for key in keys)


def column_key(name: str) -> str:
    """`Kernel_Name`, `KERNEL NAME` and `kernel-name` are all `kernel_name`."""
    return re.sub(r"[\s-]+", "_", name.lower())


def find_header(source: Source, known: Collection[str]) -> Header | None:
    """The first line that names three of the `known` column keys."""
    head = source.text_head
    if source.is_sqlite or head.lstrip().startswith((b"{", b"[{")):
        return None
    header = _header_in(head, known)
    if header and len(head) == HEAD_BYTES and len(_LINE_END.findall(head)) < header.line:
        with source.open_text() as file:
            return _header_in(file.read(MAX_LINE_BYTES), known)
    return header


def _header_in(head: bytes, known: Collection[str]) -> Header | None:
    lines = _LINE_END.split(head, LINES_SEARCHED)[:LINES_SEARCHED]
    for number, line in enumerate(lines, start=1):
        text = line.decode(errors="replace")
        separator = max(SEPARATORS, key=text.count)
        names = tuple(name.strip().strip("\"'#\ufeff").strip() for name in text.split(separator))
        keys = tuple(map(column_key, names))
        if sum(key in known for key in keys) >= _KNOWN_COLUMNS_NEEDED:
            return Header(names, keys, separator, number)
    return None
