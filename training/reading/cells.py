"""What every table format is read into: a column of text for each role."""

import datetime
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from query2box.model.errors import InputError
from query2box.training.reading.layout import Layout

EXACT_FLOATS = 2**53
LIST_SEPARATOR = "|"


@dataclass(frozen=True)
class Cells:
    format: str
    encoding: str | None
    layout: Layout
    columns: dict[str, pa.ChunkedArray]  # by role; strings, never null
    lines: Sequence[int]  # where each row starts in the file
    unit: str = "line"  # what the format calls those places
    notes: tuple[str, ...] = ()


def typed_column(
    path: Path, role: str, values: Sequence[object], lines: Sequence[int], unit: str
) -> pa.ChunkedArray:
    """Text for the values of a format that has numbers, dates and lists."""
    if set(map(type, values)) <= {str}:
        with suppress(UnicodeError):  # the loop below finds its line
            return pa.chunked_array([pa.array(values, pa.large_string())])
    texts = []
    for line, value in zip(lines, values, strict=True):
        try:
            listed = value if isinstance(value, list) and role.endswith("type") else [value]
            texts.append(LIST_SEPARATOR.join(map(_as_text, listed)))
        except ValueError as error:
            raise InputError(f"{path}, {unit} {line}: the {role} {error}") from None
    return pa.chunked_array([pa.array(texts, pa.large_string())])


def _as_text(value: object) -> str:
    match value:
        case str() | bytes():
            try:
                return (value.encode() if isinstance(value, str) else value).decode()
            except UnicodeError:
                raise ValueError("is not valid Unicode text. Export it again as UTF-8.") from None
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value != value:  # NaN is how data frames spell an empty cell
            return ""
        case float() if abs(value) >= EXACT_FLOATS:
            raise ValueError(f"{value} is stored as a number, and has lost digits. Export it again as text.")
        case float() if value.is_integer():
            return str(int(value))
        case datetime.date():
            return value.isoformat().removesuffix("T00:00:00")
        case list() | dict():
            raise ValueError("is a list or an object, not one value. Write one flat row for each value.")
        case _:
            return str(value)
