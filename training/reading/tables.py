"""A table in any format, as tidy columns, with every row that is left out counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from query2box.model.errors import InputError
from query2box.training.reading.cells import Cells
from query2box.training.reading.columns import Column, Mask, tidy
from query2box.training.reading.delimited import read_delimited
from query2box.training.reading.json_lines import read_json
from query2box.training.reading.layout import Layout
from query2box.training.reading.parquet import read_parquet
from query2box.training.reading.report import Dropped, Source
from query2box.training.reading.roles import Schema
from query2box.training.reading.spreadsheet import read_spreadsheet
from query2box.training.reading.text import error_at, plain_name

RULE = "^:?-+:?$"  # under the header of a table from Markdown or from a database shell

READERS: dict[str, Callable[[Path, Schema, str | None], Cells]] = {
    **dict.fromkeys([".tsv", ".csv", ".txt", ".tab", ".psv", ".dat", ""], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_spreadsheet),
}


@dataclass
class Table:
    """The rows of a file, while they are sifted."""

    source: Source
    layout: Layout
    columns: dict[str, Column]
    lines: Sequence[int]
    unit: str
    kept: Mask

    def drop(self, rows: Mask, reason: str) -> None:
        rows = rows & self.kept
        if rows.any():
            dropped = Dropped(reason, int(rows.sum()), f"{self.unit} {self.lines[int(rows.argmax())]}")
            self.source = replace(self.source, dropped=(*self.source.dropped, dropped))
            self.kept &= ~rows

    def note(self, note: str) -> None:
        self.source = replace(self.source, notes=(*self.source.notes, note))

    def error(self, row: int, problem: str) -> InputError:
        return error_at(Path(self.source.path), self.lines[row], problem, self.unit)

    def kept_columns(self) -> dict[str, Column]:
        if self.kept.all():
            return dict(self.columns)
        return {role: column[self.kept] for role, column in self.columns.items()}


def read_table(path: Path, schema: Schema, encoding: str | None) -> Table:
    cells = READERS.get(plain_name(path).suffix, read_delimited)(path, schema, encoding)
    layout = cells.layout
    table = Table(
        _describe(path, cells), layout, {}, cells.lines, cells.unit, np.ones(len(cells.lines), bool)
    )

    if cells.encoding == "cp1252" and not encoding:
        table.note("not UTF-8, so read as Windows-1252. If names look garbled, give --encoding")

    tidied = 0
    for role in layout.positions:  # popping frees each column's text as soon as it is encoded
        table.columns[role], changed = Column.of(cells.columns.pop(role)).tidied()
        tidied += changed
    if tidied:
        table.note(f"texts tidied (outer spaces, line breaks, no-break spaces, loose accents): {tidied:,}")

    empty = {role: table.columns[role].is_in([""]) for role in schema.required}
    table.drop(np.all(list(empty.values()), axis=0), "blank")
    for role, rows in empty.items():
        table.drop(rows, f"no {role}")
    if layout.header:
        table.drop(np.all([table.columns[role].matches(RULE) for role in empty], axis=0), "ruled line")
        named = [table.columns[role].is_in([tidy(layout.name(layout.positions[role]))]) for role in empty]
        table.drop(np.all(named, axis=0), "repeated header")
    return table


def _describe(path: Path, cells: Cells) -> Source:
    layout = cells.layout
    titles = [
        Dropped("title above the table", len(layout.titles), f"{cells.unit} {line}")
        for line in layout.titles[:1]
    ]
    return Source(
        path=str(path),
        format=cells.format,
        encoding=cells.encoding,
        rows=len(cells.lines) + len(layout.titles),
        columns={role: layout.name(position) for role, position in layout.positions.items()},
        ignored_columns=tuple(
            layout.name(at) for at in range(layout.width) if at not in layout.positions.values()
        ),
        dropped=tuple(titles),
        notes=cells.notes,
    )
