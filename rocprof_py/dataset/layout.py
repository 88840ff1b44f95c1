"""Which folder of a data set holds which table, and how their columns correspond."""

from dataclasses import dataclass, field

import pyarrow as pa

from rocprof_py.store.column_roles import numbered_by
from rocprof_py.store.database import Database, quoted
from rocprof_py.store.definitions import own_columns

_PART_OF_ARGS = "common_args_id"  # the view's `args` has its text
HIDDEN = "_"  # starts the name of a column that is not in the view


@dataclass(frozen=True)
class Folder:
    view: str
    table: str
    by_rank: bool = False
    has_hidden_columns: bool = False
    renamed: dict[str, str] = field(default_factory=dict)  # table column -> view column
    types: dict[str, pa.DataType] = field(default_factory=dict)  # where the view declares none
    owner: tuple[str, str] = ("", "")  # where the view has no rank: the table that tells it, and its id here

    def stored_as(self, column: str, view_columns: list[str]) -> str:
        """The Parquet column of a table's column. That of a string id holds the text."""
        name = column.removesuffix("_id") if numbered_by(self.table, column) == "string" else column
        name = self.renamed.get(column, name)
        return name if name in view_columns else HIDDEN + name

    def select(self) -> str:
        view_columns = own_columns(self.view)
        if self.by_rank and "rank" not in view_columns:
            table, column = self.owner
            rank = f"SELECT rank FROM {table} AS t JOIN process ON process.id = t.process_id"
            shown = f"{', '.join(view_columns)}, ({rank} WHERE t.id = shown.{column}) AS rank"
            return f"SELECT {shown} FROM {self.view} AS shown"
        if not self.has_hidden_columns:
            return f"SELECT {', '.join(own_columns(self.view))} FROM {self.view}"
        values = ["shown.*"]
        for column in own_columns(self.table):
            if (name := self.stored_as(column, view_columns)).startswith(HIDDEN) and column != _PART_OF_ARGS:
                is_string = numbered_by(self.table, column) == "string"
                value = f"(SELECT text FROM string WHERE id = t.{column})" if is_string else f"t.{column}"
                values.append(f"{value} AS {quoted(name)}")
        return (
            f"SELECT {', '.join(values)} FROM {self.view} AS shown JOIN {self.table} AS t ON t.id = shown.id"
        )

    def schema(self, database: Database) -> pa.Schema:
        declared = database.table(f"{self.select()} LIMIT 0").schema
        return pa.schema([(each.name, self.types.get(each.name, each.type)) for each in declared])


def _events(view: str, table: str) -> Folder:
    return Folder(view, table, by_rank=True, has_hidden_columns=True)


_REAL_VALUES = {"value": pa.float64()}
_LISTED = (
    _events("api", "api_call"),
    _events("host_ops", "host_op"),
    *(_events(view, "op") for view in ("kernels", "memcopies", "memsets", "barriers")),
    _events("allocations", "allocation"),
    Folder(
        "markers", "marker", True, True, renamed={"kind": "kind_number"}, types={"kind": pa.large_string()}
    ),
    Folder(
        "counters",
        "counter_value",
        True,
        renamed={"op_id": "kernel_id", "group_number": "group_id"},
        types=dict.fromkeys(("value", "estimate", "estimate_error"), pa.float64()),
        owner=("op", "kernel_id"),
    ),
    Folder("counter_groups", "counter_group", types=_REAL_VALUES),
    Folder("frames", "frame", True, owner=("stack", "stack_id")),
    Folder("stack", "stack", True, owner=("stack", "id")),
    Folder("in_flight", "in_flight_item"),
    Folder("processes", "process", has_hidden_columns=True),
    Folder("agents", "agent"),
    Folder("streams", "stream"),
    Folder("diagnostics", "diagnostic"),
    Folder("meta", "meta_entry"),
    *(Folder(table, table) for table in ("thread", "clock_pair", "counter_definition")),
)
FOLDERS = {folder.view: folder for folder in _LISTED}
