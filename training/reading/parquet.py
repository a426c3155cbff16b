"""Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from query2box.model.errors import InputError
from query2box.training.reading.cells import Cells, typed_column
from query2box.training.reading.layout import layout_of_names
from query2box.training.reading.roles import Schema
from query2box.training.reading.text import open_bytes


def read_parquet(path: Path, schema: Schema, encoding: str | None) -> Cells:
    with open_bytes(path) as stream:
        content = stream.read()
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        names = file.schema_arrow.names
        layout = layout_of_names(path, names, schema)
        table = file.read([names[position] for position in layout.positions.values()])
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a whole Parquet file ({error}). Export it again.") from error
    rows = range(1, len(table) + 1)
    columns = {role: _as_text(path, role, table[names[at]], rows) for role, at in layout.positions.items()}
    return Cells("Parquet", None, layout, columns, rows, "row")


def _as_text(path: Path, role: str, column: pa.ChunkedArray, rows: range) -> pa.ChunkedArray:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind in (pa.string(), pa.large_string()) or pa.types.is_integer(kind):
        return column.cast(pa.large_string()).fill_null("")
    return typed_column(path, role, column.to_pylist(), rows, "row")
