"""Where a table starts, and which of its columns is which."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from query2box.model.errors import InputError
from query2box.training.reading.roles import Schema, column_key
from query2box.training.reading.text import error_at

TOP_ROWS = 100  # how far down a header is looked for

Row = tuple[int, Sequence[str]]  # the line that it starts on, and its cells


@dataclass(frozen=True)
class Layout:
    positions: dict[str, int]  # each role's column
    width: int
    header: tuple[str, ...] = ()  # empty where there is none
    titles: tuple[int, ...] = ()  # the lines of text above the table
    rows_above: int = 0  # titles, blank rows and the header

    def name(self, position: int) -> str:
        named = position < len(self.header) and self.header[position]
        return named or f"column {position + 1}"


def filled_width(cells: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(cells, 1) if cell.strip()), default=0)


def is_header(cells: Sequence[str], schema: Schema) -> bool:
    candidates = _candidates(cells, schema)
    return all(candidates[role] for role in schema.required)


def find_layout(path: Path, top: Sequence[Row], schema: Schema) -> Layout:
    """The layout of a table that may have titles above it, and may have no header."""
    filled = [(index, line, cells) for index, (line, cells) in enumerate(top) if filled_width(cells)]
    if not filled:
        raise InputError(f"{path}: the file is empty. Check the export that made it.")

    for index, line, cells in filled:
        if is_header(cells, schema):
            header = tuple(cell.strip() for cell in cells[: filled_width(cells)])
            positions = named_positions(path, header, schema)
            titles = [row for row in top[:index] if filled_width(row[1])]
            _refuse_rows_above_header(path, titles, line, [positions[role] for role in schema.required])
            return Layout(positions, len(header), header, tuple(line for line, _ in titles), index + 1)

    start, line, cells = next((row for row in filled if _filled_count(row[2]) > 1), filled[0])
    widths = Counter(filled_width(cells) for index, _, cells in filled if index >= start)
    needed = len(schema.required)
    width = max(widths, key=lambda width: (width >= needed, widths[width]))
    if chosen := schema.chosen_positions:
        width = max(width, *widths) if max(chosen) >= width else width
    elif schema.chosen or width != needed:
        raise error_at(path, line, _unrecognised(cells[:width], schema))
    positions = _numbered_positions(path, width, schema)
    return Layout(positions, width, (), tuple(line for index, line, _ in filled if index < start), start)


def layout_of_names(path: Path, names: Sequence[str], schema: Schema) -> Layout:
    """The layout of a format that always names its columns."""
    if not (is_header(names, schema) or schema.chosen_positions):
        raise InputError(f"{path}: {_unrecognised(names, schema)}")
    return Layout(named_positions(path, names, schema), len(names), tuple(names))


def named_positions(path: Path, header: Sequence[str], schema: Schema) -> dict[str, int]:
    candidates = _candidates(header, schema)
    if schema.chosen_positions:
        positions = _numbered_positions(path, len(header), schema)
    else:
        for role in schema.required:
            if len(candidates[role]) > 1:
                rivals = " or ".join(repr(header[position]) for position in candidates[role])
                raise InputError(f"{path}: the {role} could be column {rivals}. {schema.mend}")
        positions = {role: candidates[role][0] for role in schema.required}
    for role in schema.optional:
        if candidates[role] and candidates[role][0] not in positions.values():
            positions[role] = candidates[role][0]
    return positions


def _candidates(cells: Sequence[str], schema: Schema) -> dict[str, list[int]]:
    """For each role, the columns that bear the most trusted of its names."""
    keys = [column_key(cell) for cell in cells]
    candidates = {}
    for role, names in (schema.required | schema.optional).items():
        matches = ([at for at, key in enumerate(keys) if key in equals.split()] for equals in names)
        candidates[role] = next(filter(None, matches), [])
    if schema.chosen and not schema.chosen_positions:
        for role, name in zip(schema.required, schema.chosen, strict=True):
            exact = [at for at, cell in enumerate(cells) if cell.strip() == name]
            candidates[role] = exact or [at for at, key in enumerate(keys) if key and key == column_key(name)]
    return candidates


def _numbered_positions(path: Path, width: int, schema: Schema) -> dict[str, int]:
    positions = schema.chosen_positions or range(len(schema.required))
    if max(positions) >= width:
        raise InputError(f"{path}: there is no column {max(positions) + 1}, only {width}. {schema.mend}")
    return dict(zip(schema.required, positions, strict=True))


def _filled_count(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _refuse_rows_above_header(path: Path, titles: list[Row], header_line: int, used: list[int]) -> None:
    for line, cells in titles:
        if all(position < len(cells) and cells[position].strip() for position in used):
            problem = f"this looks like a row of the table, but the header is on line {header_line}."
            raise error_at(path, line, f"{problem} Move the header to the top, or delete what is above it.")


def _unrecognised(cells: Sequence[str], schema: Schema) -> str:
    roles = ", ".join(schema.required)
    found = ", ".join(repr(cell.strip()[:40]) for cell in cells[:12])
    if len(cells) < len(schema.required):
        return (
            f"{schema.content} need {len(schema.required)} columns ({roles}), found {len(cells)}: {found}. "
            "Add what is missing, and separate the columns with tabs, commas or semicolons."
        )
    if schema.chosen:
        return f"--columns names {', '.join(schema.chosen)}, but the columns are {found}. {schema.mend}"
    return f"cannot tell which of the {len(cells)} columns ({found}) to read. {schema.mend}"
