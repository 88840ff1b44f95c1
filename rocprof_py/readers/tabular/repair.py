"""Splits the lines that a strict CSV parser would refuse or misread.

rocprofv3 puts names in quotes without escaping the quotes and line ends inside them. Every table has at most
one column of free text, so the other fields are counted from both ends of the line, and the rest is the text.
"""

import re
from collections.abc import Iterator

from rocprof_py.readers.tabular.header import Header, column_key

FREE_TEXT_KEYS = ("kernel_name", "kernelname", "function", "message", "name")
TOTAL = "(grand )?(totals?|sum):?"


class LineSplitter:
    def __init__(self, header: Header) -> None:
        self._header = header
        self._width = len(header.keys)
        self._free_text = next((header.keys.index(key) for key in FREE_TEXT_KEYS if header.has(key)), None)
        separator = re.escape(header.separator)
        # Reads the same backwards, so it also takes fields off the end of a reversed line.
        self._field = re.compile(rf'( *"[^"]*(?:""[^"]*)*" *|[^"{separator}\n]*){separator}')

    def is_filler(self, line: str) -> bool:
        """Blank rows, comments, code fences, totals, and the header again where files were joined."""
        content = line.strip(f' \t\r\n"\x1a\ufeff{self._header.separator}')
        if not content or content.startswith(("#", "```")):
            return True
        first, *others = (name.strip('" ') for name in content.split(self._header.separator, 2)[:2])
        is_header = (column_key(first), *map(column_key, others)) == self._header.keys[:2]
        return is_header or re.fullmatch(TOTAL, first, re.IGNORECASE) is not None

    def split(self, line: str) -> list[str] | None:
        """The fields of one record, or None if it does not have the header's columns."""
        line = line.rstrip("\r\n")
        fields = self._split_plainly(line)
        if fields is not None and len(fields) == 1:
            # A spreadsheet that expected another separator saved the whole line as one cell.
            line = fields[0]
            fields = self._split_plainly(line)
        if fields is not None and len(fields) >= self._width and not any(fields[self._width :]):
            return fields[: self._width]
        return self._split_around_free_text(line)

    def _split_plainly(self, line: str) -> list[str] | None:
        fields = list(self._leading_fields(line + self._header.separator))
        if sum(map(len, fields)) + len(fields) <= len(line):
            return None
        return [_unquote(field) for field in fields]

    def _split_around_free_text(self, line: str) -> list[str] | None:
        if self._free_text is None:
            return None
        wanted_after = self._width - self._free_text - 1
        before = list(self._leading_fields(line, self._free_text))
        rest = line[sum(map(len, before)) + len(before) :]
        after = [field[::-1] for field in self._leading_fields(rest[::-1], wanted_after)][::-1]
        text = rest[: len(rest) - sum(map(len, after)) - len(after)].strip(" ")
        if len(before) + len(after) != self._width - 1 or not self._is_whole_text(text):
            return None
        return [*map(_unquote, before), _unquote(text), *map(_unquote, after)]

    def _is_whole_text(self, text: str) -> bool:
        if text.startswith('"'):
            return len(text) > 1 and text.endswith('"')
        # A signature that lost its quotes ends in a bracket; a row with a field too many does not.
        return "\n" not in text and (self._header.separator not in text or text.endswith((")", "]", ">")))

    def _leading_fields(self, text: str, limit: int = -1) -> Iterator[str]:
        position = 0
        while limit != 0 and (found := self._field.match(text, position)):
            yield found.group(1)
            position = found.end()
            limit -= 1


def _unquote(field: str) -> str:
    field = field.strip(" ")
    if not field.startswith('"'):
        return field
    inside = field[1:-1]
    all_quotes_are_doubled = '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if all_quotes_are_doubled else inside
