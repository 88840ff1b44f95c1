"""A glance at both ends of a CSV file, cheap enough for a folder with thousands of them."""

from rocprof_py.readers.source import HEAD_BYTES, Source
from rocprof_py.readers.tabular.header import Header, first_lines
from rocprof_py.readers.tabular.repair import LineSplitter

_LINES_AT_EACH_END = 3


def outer_values(source: Source, header: Header, key: str) -> list[str]:
    """The cells of one column in the first and the last few rows."""
    if not header.has(key):
        return []
    lines = [*first_lines(source.text_head)[header.line :][:_LINES_AT_EACH_END], *_last_lines(source)]
    splitter = LineSplitter(header)
    rows = (splitter.split(line.decode(errors="replace")) for line in lines)
    return [row[header.keys.index(key)] for row in rows if row]


def _last_lines(source: Source) -> list[bytes]:
    """Those of a long compressed file are noise, which yields no rows."""
    tail = source.text_head
    if len(tail) == HEAD_BYTES:
        with source.path.open("rb") as stream:
            stream.seek(max(0, stream.seek(0, 2) - HEAD_BYTES))
            tail = stream.read()
    return tail.rsplit(b"\n", _LINES_AT_EACH_END + 1)[1:]
