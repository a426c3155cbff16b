"""Rows of answers, for people and for spreadsheets. Whatever a label holds, it stays text."""

import csv
import re
from collections.abc import Iterable
from typing import Any, TextIO

from rich.cells import cell_len

Row = dict[str, Any]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # a terminal would obey these
_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")


def displayed(rows: list[Row]) -> list[list[str]]:
    """A header and the rows, less the columns that would say nothing."""
    names = dict.fromkeys(name for row in rows for name, value in row.items() if value is not None)
    if all(row.get("label") == row.get("id") for row in rows):
        names.pop("label", None)
    return [list(names), *([_shown(row.get(name)) for name in names] for row in rows)] if rows else []


def text_table(rows: list[Row]) -> list[str]:
    cells = displayed(rows)
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


def write_csv(rows: Iterable[Row], columns: list[str], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows([_for_spreadsheets(row.get(name)) for name in columns] for row in rows)


def _shown(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}"
        case list():
            return _shown(_evidence(value))
        case _:
            return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value))


def _for_spreadsheets(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case list():
            return _for_spreadsheets(_evidence(value))
        case str() if _FORMULA.match(value):
            return f"'{value}"
        case _:
            return value


def _evidence(facts: list[Row]) -> str:
    return "; ".join(
        f"{fact['head']} {fact['relation']} {fact['tail']}{'' if fact['known'] else ' (predicted)'}"
        for fact in facts
    )
