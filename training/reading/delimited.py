"""TSV, CSV and other delimited text."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from query2box.training.reading.cells import Cells
from query2box.training.reading.dialect import SEPARATORS, Dialect, find_dialect, parse_rows, stray_quote
from query2box.training.reading.layout import TOP_ROWS, Layout, Row, filled_width, find_layout
from query2box.training.reading.roles import Schema
from query2box.training.reading.text import blocks_of, choose_encoding, error_at, open_bytes, open_text

BATCH_ROWS = 512  # few enough to be freed before the garbage collector walks them

Body = tuple[dict[str, pa.ChunkedArray], Sequence[int]]  # columns by role, and each row's line


def read_delimited(path: Path, schema: Schema, encoding: str | None) -> Cells:
    encoding = choose_encoding(path, encoding)
    dialect = find_dialect(path, encoding, len(schema.required))
    with open_text(path, encoding) as text:
        top = list(islice(parse_rows(path, text, dialect), TOP_ROWS))
    if top and "\0" in "".join(top[0][1]).strip("\0 "):
        problem = "this is not plain text. Give the file its own extension, or try --encoding utf-16-le."
        raise error_at(path, 1, problem)
    layout = find_layout(path, top, schema)
    body = _read_regular(path, encoding, dialect, layout)
    columns, lines = body or _read_by_row(path, encoding, dialect, layout)
    notes = _note_long_rows(lines) if dialect.quoted else ()
    return Cells(str(dialect), encoding, layout, columns, lines, notes=notes)


def _read_regular(path: Path, encoding: str, dialect: Dialect, layout: Layout) -> Body | None:
    """Arrow is many times faster than `csv`, but lets a stray quote swallow rows and cannot name a line."""
    if dialect.quoted and not _quotes_are_regular(path, encoding, dialect.separator):
        return None
    quote = '"' if dialect.quoted else False
    names = [str(position) for position in range(layout.width)]
    used = {role: names[position] for role, position in layout.positions.items()}
    try:
        with open_bytes(path) as stream:
            table = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=layout.rows_above, encoding=encoding),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.separator, quote_char=quote, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), include_columns=list(used.values())
                ),
            )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    first_line = layout.rows_above + 1
    return {role: table[name] for role, name in used.items()}, range(first_line, first_line + len(table))


def _quotes_are_regular(path: Path, encoding: str, separator: str) -> bool:
    """Each quoted cell is quoted whole, on one line. Arrow and `csv` then read the file alike."""
    cell = f'("([^"\n]|"")*"|[^"\n{separator}]*)'
    rows = f"^({cell}[\n{separator}])*{cell}$"
    with open_text(path, encoding) as text:
        blocks = (block for block in blocks_of(text) if '"' in block)
        return all(pc.match_substring_regex(block, rows).as_py() for block in blocks)


def _read_by_row(path: Path, encoding: str, dialect: Dialect, layout: Layout) -> Body:
    chunks: dict[str, list[pa.Array]] = {role: [] for role in layout.positions}
    lines = array("q")
    with open_text(path, encoding) as text:
        rows = _of_one_width(
            path, islice(parse_rows(path, text, dialect), layout.rows_above, None), dialect, layout
        )
        while batch := list(islice(rows, BATCH_ROWS)):
            lines.extend(line for line, _ in batch)
            for role, position in layout.positions.items():
                chunks[role].append(pa.array([cells[position] for _, cells in batch], pa.string()))
    columns = {role: pa.chunked_array(parts, pa.string()) for role, parts in chunks.items()}

    # Two stray quotes can pair up into a valid cell that holds the rows between them.
    for role in columns.keys() & {"head", "relation", "tail", "id"}:
        has_break = pc.match_substring(columns[role], "\n")
        has_row = pc.greater_equal(pc.count_substring(columns[role], dialect.separator), layout.width - 1)
        if (row := pc.index(pc.and_(has_break, has_row), True).as_py()) >= 0:
            raise stray_quote(path, lines[row])
    return columns, lines


def _of_one_width(path: Path, rows: Iterator[Row], dialect: Dialect, layout: Layout) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) == layout.width:
            yield line, cells
        elif not (filled := filled_width(cells)):
            yield line, [""] * layout.width
        elif filled <= layout.width < len(cells):
            yield line, cells
        else:
            separator = SEPARATORS[dialect.separator]
            if filled > layout.width:
                found, mend = filled, f"Quote names that contain a {separator}."
            else:
                found, mend = len(cells), f"Complete the row, with a {separator} between cells, or delete it."
            raise error_at(path, line, f"expected {layout.width} columns, found {found}. {mend}")


def _note_long_rows(lines: Sequence[int]) -> tuple[str, ...]:
    long = np.flatnonzero(np.diff(lines) > 1)
    if not len(long):
        return ()
    return (f"rows with a quoted cell of several lines: {len(long):,}, first at line {lines[long[0]]}",)
