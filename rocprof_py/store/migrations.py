"""Brings a database that an earlier release wrote to the current format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from rocprof_py.model.kernel_categories import COLLECTIVE, OTHER, kernel_category
from rocprof_py.model.link_diagnostics import QUEUED_BEFORE
from rocprof_py.store.database import Database, quoted
from rocprof_py.store.definitions import own_objects, own_tables
from rocprof_py.store.kern_view import fit_kern_view
from rocprof_py.store.python_stacks import add_python_stacks


@dataclass(frozen=True)
class Migration:
    """What a format version added. The definitions are those of schemas/database; views are made anew."""

    version: int
    columns: tuple[str, ...] = ()  # TABLE.COLUMN, of tables that were there before
    objects: tuple[str, ...] = ()  # new tables, indexes and views
    fills: tuple[Callable[[Database], None], ...] = ()  # give old rows the values that are not NULL


def _categorise_kernels(database: Database) -> None:
    database.execute("CREATE TEMP TABLE category_of (name_id INTEGER PRIMARY KEY, category_id INTEGER)")
    names = "SELECT id, text FROM string WHERE id IN (SELECT name_id FROM op WHERE kind = 1)"

    @cache
    def id_of(category: str) -> int:
        find = "SELECT id FROM string WHERE text = ?"
        database.execute(f"INSERT INTO string (text) SELECT ?1 WHERE NOT EXISTS ({find}1)", (category,))
        return database.scalar(find, (category,))

    for name_id, name in database.rows(names):
        database.insert_row("temp.category_of", name_id=name_id, category_id=id_of(kernel_category(name)))
    by_name = "SELECT category_id FROM temp.category_of WHERE name_id = op.name_id"
    database.execute(
        f"""UPDATE op SET category_id = iif(collective, ?1, ifnull(({by_name}), ?2)),
            collective = iif(({by_name}) = ?1, 1, collective) WHERE kind = 1""",
        (id_of(COLLECTIVE), id_of(OTHER)),
    )
    database.execute("DROP TABLE temp.category_of")


def _excuse_early_work(database: Database) -> None:
    """Version 1 took the work that was queued before the trace began for work whose call was lost."""
    if not database.scalar("SELECT 1 FROM diagnostic WHERE code = 'orphan_op'"):
        return
    is_early = database.scalar(
        """SELECT min(correlation_id < first) FROM op
        JOIN (SELECT process_id, min(correlation_id) AS first FROM api_call WHERE correlation_id GROUP BY 1)
            USING (process_id)
        WHERE api_id IS NULL AND correlation_id AND kind != 4"""
    )
    if is_early:
        changes = "code = 'queued_before_trace', severity = 'info', message = ?"
        database.execute(f"UPDATE diagnostic SET {changes} WHERE code = 'orphan_op'", (QUEUED_BEFORE,))


MIGRATIONS = (
    Migration(
        2,
        columns=(
            "counter_value.estimate",
            "counter_value.estimate_error",
            "counter_value.estimate_reason_id",
            "op.category_id",
            "op.stack_id",
            "op.capture_marker_id",
            "op.graph_id",
            "op.graph_node",
            "api_call.stack_id",
            "allocation.stack_id",
        ),
        objects=("stack", "frame", "frame_of_stack", "frames", "in_flight_item", "in_flight"),
        fills=(_categorise_kernels, _excuse_early_work, add_python_stacks),
    ),
    Migration(3, columns=("api_call.common_args_id",)),
)
FORMAT_VERSION = MIGRATIONS[-1].version
USER_PREFIX = "user_"  # for a user's own table, view or column whose name is also one of ours


def version_of(database: Database) -> int:
    return int(database.scalar("PRAGMA user_version"))


def needs_migration(database: Database) -> bool:
    return version_of(database) < FORMAT_VERSION or bool(_clashing_columns(database, set()))


def migrate(database: Database) -> None:
    """Change a writable database in place. What a user has added to it stays."""
    version = version_of(database)
    pending = [each for each in MIGRATIONS if each.version > version]
    new_columns = [column for each in pending for column in each.columns]
    new_objects = [name for each in pending for name in each.objects]
    database.execute("BEGIN")
    # SQLite alters no table while a view is broken, and a user's triggers must not see our changes.
    set_aside = _drop_views_and_triggers(database, new_objects)
    for table, column in _clashing_columns(database, set(new_columns)):
        database.execute(
            f"ALTER TABLE {table} RENAME COLUMN {quoted(column)} TO {quoted(USER_PREFIX + column)}"
        )
    for name in new_objects:
        if database.columns_of(name):
            database.execute(f"ALTER TABLE {name} RENAME TO {USER_PREFIX}{name}")
    for table, _, column in (name.partition(".") for name in new_columns):
        if table not in new_objects:
            database.execute(
                f"ALTER TABLE {table} ADD COLUMN {column} {own_objects()[table].columns[column]}"
            )
    for name, each in own_objects().items():
        if name in new_objects or each.type == "view":
            database.execute(each.sql)
    fill_additions(database, version)
    fit_kern_view(database)
    for sql in set_aside:
        database.execute(sql)
    database.execute_script(f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT")


def fill_additions(database: Database, version: int) -> None:
    """Work out what later versions added, for rows that were written in `version`."""
    for fill in (fill for each in MIGRATIONS if each.version > version for fill in each.fills):
        fill(database)


def is_added_after(version: int, name: str) -> bool:
    return any(name in each.objects for each in MIGRATIONS if each.version > version)


def _drop_views_and_triggers(database: Database, new_objects: list[str]) -> list[str]:
    """Returns the statements that make the user's own again."""
    statements = []
    select = "SELECT type, name, sql FROM sqlite_master WHERE type IN ('view', 'trigger') ORDER BY rowid"
    for kind, name, sql in database.rows(select):
        database.execute(f"DROP {kind} IF EXISTS {quoted(name)}")
        if name.lower() in new_objects:
            statements.append(sql.replace(name, USER_PREFIX + name, 1))
        elif name not in own_objects():
            statements.append(sql)
    return statements


def _clashing_columns(database: Database, new_columns: set[str]) -> list[tuple[str, str]]:
    """A user's columns in our tables that our queries would take for ours, such as `op.name`."""
    ours = own_objects()
    taken = {column.lower() for each in ours.values() for column in each.columns}
    return [
        (table, column)
        for table in own_tables()
        for column in database.columns_of(table)
        if column.lower() in taken
        and (column not in ours[table].columns or f"{table}.{column}" in new_columns)
    ]
