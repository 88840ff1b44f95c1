"""Arrow tables as pandas DataFrames."""

import pandas as pd
import pyarrow as pa

# Differs from row to row, so categories would save nothing.
_FREE_TEXT = ("args", "message", "value", "properties", "command")


def _series(name: str, column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_integer(column.type) and column.null_count:
        return column.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    if pa.types.is_large_string(column.type) and name not in _FREE_TEXT:
        return column.dictionary_encode().to_pandas()
    return column.to_pandas()


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Integers stay exact when they hold NULLs, and repeated strings are categorical."""
    columns = map(_series, table.column_names, table.columns)
    return pd.DataFrame(dict(enumerate(columns)), copy=False).set_axis(table.column_names, axis="columns")
