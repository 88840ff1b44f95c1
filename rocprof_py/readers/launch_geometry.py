"""Grids in work-items, from tools that record a launch's arguments as they were passed."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc


def grid_is_in_work_items(function: str | None) -> bool:
    """Every other launch function counts workgroups."""
    return function in ("hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel")


def geometry(
    grid: Sequence[pa.Array], workgroup: Sequence[pa.Array], in_work_items: pa.Array
) -> dict[str, pa.Array]:
    """The model's six columns. The grid is unknown where `in_work_items` is."""
    columns = {}
    for axis, length, threads in zip("xyz", grid, workgroup, strict=True):
        columns[f"grid_{axis}"] = pc.if_else(in_work_items, length, pc.multiply(length, threads))
        columns[f"workgroup_{axis}"] = threads
    return columns
