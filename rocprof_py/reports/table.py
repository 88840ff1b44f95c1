"""The shape of every report: named columns, rows of plain values, and notes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Table:
    """Rows hold None, int, float, str or bytes, and may be an iterator that is read once.

    The end of a column's name gives its unit on a terminal: `_ns`, `bytes`, `_pct` or `_gbps`.
    JSON and CSV always carry the exact values.
    """

    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]
    notes: list[str] = field(default_factory=list)
    #: Columns that only JSON and CSV show, to keep a terminal line short.
    detail_columns: Sequence[str] = ()
    #: Show values and headings on a terminal as they are, with no units and nothing shortened.
    exact: bool = False

    @classmethod
    def from_records(
        cls, title: str, columns: Sequence[str], records: Iterable[Mapping[str, Any]], **options: Any
    ) -> Table:
        """Build a table from mappings; a missing key is an unknown value."""
        rows = [[record.get(column) for column in columns] for record in records]
        return cls(title, columns, rows, **options)

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def stack_tables(tables: Mapping[str, Table], label: str, limit: int | None = None) -> Table:
    """Put several tables into one, whose column `label` says where each row came from."""
    columns = dict.fromkeys([label, *(column for table in tables.values() for column in table.columns)])
    records = [
        {label: name, **record} for name, table in tables.items() for record in table.records()[:limit]
    ]
    notes = list(dict.fromkeys(note for table in tables.values() for note in table.notes))
    return Table.from_records("", list(columns), records, notes=notes)
