"""Excel and OpenDocument workbooks."""

import datetime
import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from query2box.model.errors import InputError
from query2box.training.reading.cells import Cells, typed_column
from query2box.training.reading.layout import TOP_ROWS, Row, find_layout, is_header
from query2box.training.reading.roles import Schema
from query2box.training.reading.text import open_bytes

Sheet = Sequence[Sequence[object]]


def read_spreadsheet(path: Path, schema: Schema, encoding: str | None) -> Cells:
    sheets = _filled_sheets(path)
    name = _choose_sheet(path, sheets, schema)
    layout = find_layout(path, _top(sheets.get(name, [])), schema)
    layout = replace(layout, width=len(sheets[name][0]))  # so that remarks in the margin show as ignored
    body = sheets[name][layout.rows_above :]
    rows = range(layout.rows_above + 1, len(sheets[name]) + 1)
    values = {role: [cells[position] for cells in body] for role, position in layout.positions.items()}

    notes = [f"sheet {other!r} was not read" for other in sheets if other != name]
    if dates := sum(isinstance(value, datetime.date) for column in values.values() for value in column):
        notes.append(f"cells stored as dates: {dates:,}. A spreadsheet turns names such as MARCH1 into dates")
    columns = {role: typed_column(path, role, column, rows, "row") for role, column in values.items()}
    return Cells(f"spreadsheet, sheet {name!r}", None, layout, columns, rows, "row", tuple(notes))


def _filled_sheets(path: Path) -> dict[str, Sheet]:
    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    try:
        book = CalamineWorkbook.from_filelike(content)
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        return {
            name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items() if sheet.height
        }
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}). Save it again as .xlsx.") from error


def _choose_sheet(path: Path, sheets: dict[str, Sheet], schema: Schema) -> str:
    headed = [name for name in sheets if any(is_header(cells, schema) for _, cells in _top(sheets[name]))]
    names = headed or list(sheets)
    if len(names) > 1:
        raise InputError(
            f"{path}: the {schema.content} could be on sheet {' or '.join(map(repr, names))}. "
            "Put them on one sheet, and save it as a file of its own."
        )
    return names[0] if names else ""


def _top(sheet: Sheet) -> list[Row]:
    return [(row, [str(cell) for cell in cells]) for row, cells in enumerate(sheet[:TOP_ROWS], 1)]
