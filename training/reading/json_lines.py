"""JSON Lines, or one JSON array. A record is an object, or a list of cells."""

import json
import re
from itertools import chain
from pathlib import Path
from typing import Any

from query2box.model.errors import InputError
from query2box.training.reading.cells import Cells, typed_column
from query2box.training.reading.layout import TOP_ROWS, find_layout, layout_of_names
from query2box.training.reading.roles import Schema
from query2box.training.reading.text import choose_encoding, error_at, read_text

ARRAY_OF_RECORDS = re.compile(r"\s*\[\s*[\[{\]]")
NOT_SPACE = re.compile(r"\S")
# A number keeps its spelling, less the ".0" that data frames add to whole numbers.
DECODER = json.JSONDecoder(parse_int=str, parse_float=lambda number: number.removesuffix(".0"))


def read_json(path: Path, schema: Schema, encoding: str | None) -> Cells:
    encoding = choose_encoding(path, encoding)
    text = read_text(path, encoding)
    lines, records = _values(path, text)
    format, unit = "JSON Lines", "line"
    if len(records) == 1 and ARRAY_OF_RECORDS.match(text):
        format, unit, records = "JSON", "record", records[0]
        lines = list(range(1, len(records) + 1))
    if not records:
        raise InputError(f"{path}: the file is empty. Check the export that made it.")

    first = records[0]
    kind = dict if isinstance(first, dict) else list
    for line, record in zip(lines, records, strict=True):
        if not isinstance(record, kind) or (kind is list and len(record) != len(first)):
            problem = "each record must be an object, or each a list of one length. Mend this one."
            raise error_at(path, line, problem, unit)

    if kind is dict:
        names = list(dict.fromkeys(chain.from_iterable(records)))
        layout = layout_of_names(path, names, schema)
        values = {
            role: [record.get(names[at]) for record in records] for role, at in layout.positions.items()
        }
    else:
        top = [
            (line, list(map(str, record))) for line, record in zip(lines[:TOP_ROWS], records, strict=False)
        ]
        layout = find_layout(path, top, schema)
        lines, records = lines[layout.rows_above :], records[layout.rows_above :]
        values = {role: [record[at] for record in records] for role, at in layout.positions.items()}
    columns = {role: typed_column(path, role, column, lines, unit) for role, column in values.items()}
    return Cells(format, encoding, layout, columns, lines, unit)


def _values(path: Path, text: str) -> tuple[list[int], list[Any]]:
    """Each top-level value, and the line that it starts on. A value may span lines."""
    lines, values = [], []
    line, start, end = 1, 0, 0
    while found := NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            problem = (
                f"not valid JSON at column {error.colno} ({error.msg}). Mend this record, or the one above."
            )
            raise error_at(path, error.lineno, problem) from None
        except RecursionError:
            raise error_at(path, line, "the record is nested too deeply. Write flat records.") from None
        lines.append(line)
        values.append(value)
    return lines, values
