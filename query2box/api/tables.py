"""Rows of answers, for people and for spreadsheets. Whatever a label holds, it stays text."""

import csv
import re
from collections.abc import Iterable
from typing import Any, TextIO

from rich.cells import cell_len

from query2box.model.printable import printable

Row = dict[str, Any]

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r]")


def displayed(rows: list[Row]) -> list[list[str]]:
    """Columns, each under its name, less those that would say nothing."""
    names = dict.fromkeys(name for row in rows for name in row)
    in_order = sorted(names, key=lambda name: name == "evidence")  # it is long, so it goes last
    columns = {name: [row.get(name) for row in rows] for name in in_order}
    if columns.get("label") == columns.get("id"):
        columns.pop("label", None)
    return [[name, *map(_shown, cells)] for name, cells in columns.items() if cells.count(None) < len(rows)]


def text_table(rows: list[Row]) -> list[str]:
    return ["  ".join(line).rstrip() for line in zip(*map(_padded, displayed(rows)), strict=True)]


def write_csv(rows: Iterable[Row], columns: list[str], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows(map(_for_spreadsheets, map(row.get, columns)) for row in rows)


def _padded(column: list[str]) -> list[str]:
    widths = [len(cell) if cell.isascii() else cell_len(cell) for cell in column]
    widest = max(widths)
    return [cell + " " * (widest - width) for cell, width in zip(column, widths, strict=True)]


def _shown(value: object) -> str:
    match value:
        case str():
            return printable(value)
        case float():  # most guesses are unlikely, and should not all read 0.000
            return f"{value:.1e}" if 0 < value < 0.001 else f"{value:.3f}"
        case bool():
            return "yes" if value else "no"
        case list():
            return printable(_evidence(value))
        case _:
            return "" if value is None else str(value)


def _for_spreadsheets(value: object) -> object:
    match value:
        case str():
            return f"'{value}" if _FORMULA.match(value) else value
        case bool():
            return "true" if value else "false"
        case list():
            return _for_spreadsheets(_evidence(value))
        case _:
            return value


def _evidence(facts: list[Row]) -> str:
    return "; ".join(
        f"{fact['head_label']} -{fact['relation_label']}-> {fact['tail_label']}"
        + ("" if fact["known"] else " (predicted)")
        for fact in facts
    )
