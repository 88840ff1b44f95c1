"""Finding ops by name."""

import re

from rocprof_py.errors import UsageError
from rocprof_py.store.database import Database


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise UsageError(f"{pattern!r} is no regular expression: {error}; escape ( [ * + with \\") from error


def names_in_use(database: Database) -> list[tuple[int, int, str, int]]:
    """(kind, name id, name, count) of the ops."""
    return database.rows(
        """SELECT kind, name_id, text, uses
        FROM (SELECT kind, name_id, count(*) AS uses FROM op GROUP BY name_id, kind)
        JOIN string ON string.id = name_id"""
    )


def texts_by_id(database: Database, string_ids: list[int]) -> dict[int, str]:
    sql = "SELECT string.id, text FROM json_each(?) JOIN string ON string.id = value"
    return dict(database.rows(sql, (str(string_ids),)))
