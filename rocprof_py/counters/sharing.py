"""How far the values of a concurrent run can be trusted."""

from rocprof_py.store.database import Database

_SHARED = """
    SELECT count(shared), total(shared) FROM counter_value
    WHERE mode_id IN (SELECT id FROM string WHERE text = 'concurrent')"""


def sharing_notes(database: Database) -> list[str]:
    """What share of the concurrent values is exclusive, and whether --serial would tell more."""
    total, shared = map(int, database.rows(_SHARED)[0])
    if not total:
        return []
    exclusive = total - shared
    share = f"{exclusive:,} of {total:,} values ({100 * exclusive // total}%) are exclusive to their kernel"
    if not shared:
        return [f"Counters: {share}, so --serial is not needed."]
    return [
        f"Counters: {share}. The rest are marked shared, as other work ran between their two reads."
        " Use --serial for exact values per kernel; the view counter_groups has exact totals."
    ]
