"""Which character separates a text file's columns, and whether its quotes are syntax or part of its names."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from query2box.model.errors import InputError
from query2box.training.reading.layout import TOP_ROWS, Row, filled_width
from query2box.training.reading.text import blocks_of, error_at, open_text

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "pipe", " ": "space"}
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')
QUOTE_SAMPLE_LINES = 100_000
LONGEST_CELL = 1 << 24


@dataclass(frozen=True)
class Dialect:
    separator: str
    has_quotes: bool
    quoted: bool  # the quotes are syntax

    def __str__(self) -> str:
        quotes = ", quoted" if self.quoted else ", quotes kept as part of names" if self.has_quotes else ""
        return f"{SEPARATORS[self.separator]}-separated text{quotes}"


def find_dialect(path: Path, encoding: str, columns_needed: int) -> Dialect:
    with open_text(path, encoding) as text:
        top = list(islice((line for line in text if line.strip()), TOP_ROWS))
    with open_text(path, encoding) as text:
        blocks = (block for block in blocks_of(text) if '"' in block)
        lines = (line for block in blocks for line in block.split("\n") if '"' in line)
        with_quotes = "\n".join(islice(lines, QUOTE_SAMPLE_LINES))
    separator = _separator(top, columns_needed)
    quoted = bool(with_quotes) and (separator != "\t" or _exporter_wrote_quotes(with_quotes, top))
    return Dialect(separator, bool(with_quotes), quoted)


def parse_rows(path: Path, text: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_CELL)
    quote = '"' if dialect.quoted else None
    reader = csv.reader(
        text, delimiter=dialect.separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise stray_quote(path, line) from error


def stray_quote(path: Path, line: int) -> InputError:
    return error_at(
        path,
        line,
        "a quote opens here and does not close at the end of its cell. "
        'Put the whole name in quotes and double the quotes inside it: """Weird Al"" Yankovic".',
    )


def _separator(top: list[str], columns_needed: int) -> str:
    """The one that cuts the most rows alike. Names hold spaces, so a space is the last resort."""

    def fit(separator: str) -> tuple[int, bool]:
        rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in top)
        widths = Counter(filled_width(cells) for cells in rows if len(cells) > 1)
        return max(((count, width >= columns_needed) for width, count in widths.items()), default=(0, False))

    if 2 * sum("\t" in line.strip(" \n") for line in top) > len(top):
        return "\t"
    best = max("\t;,|", key=fit)
    return " " if 2 * fit(best)[0] < fit(" ")[0] == len(top) else best


def _exporter_wrote_quotes(with_quotes: str, top: list[str]) -> bool:
    """Most tab-separated files have no quoting. Exporters quote all text, or just the cells that need it."""
    rows = [line for line in top if "\t" in line.strip()]
    if rows and not QUOTED_CELL.sub("", rows[0]).strip():  # no table starts with nothing but quoted names
        return True
    if '"' in QUOTED_CELL.sub("", with_quotes):
        return False
    cells = QUOTED_CELL.findall(with_quotes)
    if any(cell.count("\t") + ("\n" in cell) > 1 for cell in cells):  # two stray quotes that happen to pair
        return False
    quotes_all_text = all('"' in line for line in rows)
    return quotes_all_text or all(re.search(r'[",;\t\n]|^$|^ | $', cell) for cell in cells)
