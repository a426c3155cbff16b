"""Rows and data frames, saved as Parquet, so that they are read, checked and reported as a file would be."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from query2box.model.errors import InputError, quoted
from query2box.training.reading.cells import typed_column
from query2box.training.reading.layout import layout_of_names
from query2box.training.reading.roles import Schema


def write_parquet(source: Any, schema: Schema, path: Path) -> Path:
    roles = list(schema.required)  # these name the columns of rows that come without names
    if hasattr(source, "iloc") and hasattr(source, "columns"):  # pandas, whose columns may mix types
        unnamed = list(source.columns) == list(range(len(roles)))
        columns = [(roles[name] if unnamed else str(name), column) for name, column in source.items()]
    elif hasattr(source, "__arrow_c_stream__") and not hasattr(source, "iloc"):  # Polars, Arrow, DuckDB
        table = pa.table(source)
        columns = list(zip(table.column_names, table.columns, strict=True))
    else:
        columns = _columns_of_rows(source, roles, path)
    names = [name for name, _ in columns]
    if len(set(names)) < len(names):
        raise InputError(f"{path}: two columns have the same name. Rename one.")
    used = layout_of_names(path, names, schema).positions.values()  # the others may hold anything
    arrays = [
        _array(name, cells, path) if at in used else pa.nulls(len(cells))
        for at, (name, cells) in enumerate(columns)
    ]
    pyarrow.parquet.write_table(pa.table(arrays, names), path)
    return path


def _columns_of_rows(source: Any, roles: Sequence[str], path: Path) -> list[tuple[str, Any]]:
    if not isinstance(source, Iterable):
        raise InputError(f"{path}: give a path, a list of rows or a data frame, not {type(source).__name__}.")
    rows = list(source.items() if len(roles) == 2 and hasattr(source, "items") else source)
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return [(str(name), [row.get(name) for row in rows]) for name in names]
    for number, row in enumerate(rows, 1):
        if (
            isinstance(row, str | bytes | Mapping | set)
            or not hasattr(row, "__len__")
            or len(row) != len(roles)
        ):
            raise InputError(
                f"{path}, row {number}: expected ({', '.join(roles)}), found {quoted(str(row))}."
            )
    return [(role, [row[at] for row in rows]) for at, role in enumerate(roles)]


def _array(name: str, cells: Any, path: Path) -> pa.Array | pa.ChunkedArray:
    if isinstance(cells, pa.ChunkedArray):
        return cells
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # ids such as 7157 and "TP53", side by side
        values = cells.astype(object).where(cells.notna(), None) if hasattr(cells, "notna") else cells
        return typed_column(path, name, list(values), range(1, len(values) + 1), "row")
