"""A connection on which code that knows nothing of windows sees only one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa

from rocprof_py.analysis.windows.model import ChosenRows
from rocprof_py.store.database import BATCH_ROWS, Database

# With more alternatives SQLite would rather scan the table.
_MOST_RANGES = 4


class WindowDatabase(Database):
    """Temporary views hide the tables of records. `main.TABLE` and the public views still have every row."""

    def __init__(self, whole: Database, rows: Mapping[str, ChosenRows]) -> None:
        super().__init__(whole.path)
        self.origin, self._rows = whole.origin, dict[str, ChosenRows]()
        self.choose(rows)

    def choose(self, rows: Mapping[str, ChosenRows]) -> None:
        self._rows |= rows
        for table, (ids, condition) in rows.items():
            among = " OR ".join(f"id BETWEEN {first} AND {last}" for first, last in _fewer(ids)) or "0"
            self.execute(f"DROP VIEW IF EXISTS temp.{table}")
            self.execute(
                f"CREATE TEMP VIEW {table} AS SELECT * FROM main.{table} WHERE ({among}) AND {condition}"
            )

    def twin(self) -> Database:
        return WindowDatabase(self, self._rows)

    def scan(self, table: str, columns: Sequence[str], condition: str = "1") -> Iterator[pa.Table]:
        if table not in self._rows:
            yield from super().scan(table, columns, condition)
            return
        ids, own = self._rows[table]
        select = f"SELECT {', '.join(columns)} FROM main.{table} NOT INDEXED WHERE {own} AND ({condition})"
        for first, last in ids:
            for start in range(first, last + 1, BATCH_ROWS):
                stop = min(start + BATCH_ROWS - 1, last)
                if len(batch := self.gather(f"{select} AND id BETWEEN {start} AND {stop}")):
                    yield batch


def _fewer(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Joined across all but the widest gaps."""
    by_gap = sorted(range(1, len(ranges)), key=lambda at: ranges[at - 1][1] - ranges[at][0])
    starts = [0, *sorted(by_gap[: _MOST_RANGES - 1])] if ranges else []
    return [
        (ranges[start][0], ranges[after - 1][1])
        for start, after in zip(starts, [*starts[1:], 0], strict=False)
    ]
