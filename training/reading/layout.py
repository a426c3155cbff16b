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
    return max(_filled_positions(cells), default=-1) + 1


def is_header(cells: Sequence[str], schema: Schema) -> bool:
    candidates = _candidates(cells, schema)
    # Beside columns that were chosen by number, one named `negated` must not be missed.
    beside = {at for role in schema.optional for at in candidates[role]} - set(schema.chosen_positions)
    return all(candidates[role] for role in schema.required) or bool(schema.chosen_positions and beside)


def find_layout(path: Path, top: Sequence[Row], schema: Schema) -> Layout:
    """The layout of a table that may have titles above it, and may have no header."""
    filled = [index for index, (_, cells) in enumerate(top) if filled_width(cells)]
    if not filled:
        raise InputError(f"{path}: the file is empty. Check the export that made it.")

    start = next((index for index in filled if len(_filled_positions(top[index][1])) > 1), filled[0])
    searched = [start] if schema.chosen_positions else filled
    header_at = next((index for index in searched if is_header(top[index][1], schema)), None)
    titles = [top[index] for index in filled if index < (start if header_at is None else header_at)]
    title_lines = tuple(line for line, _ in titles)
    if header_at is None:
        positions, width = _headerless_positions(path, top[start:], schema)
        return Layout(positions, width, (), title_lines, start)

    line, cells = top[header_at]
    header = tuple(cell.strip() for cell in cells[: filled_width(cells)])
    positions = _named_positions(path, header, schema)
    _refuse_rows_above_header(path, titles, line, {positions[role] for role in schema.required})
    return Layout(positions, len(header), header, title_lines, header_at + 1)


def layout_of_names(path: Path, names: Sequence[str], schema: Schema) -> Layout:
    """The layout of a format that always names its columns."""
    if is_header(names, schema) or schema.chosen_positions:
        positions = _named_positions(path, names, schema)
    elif len(names) == len(schema.required) and "id" in schema.required:  # as in text with no known header
        positions = {role: position for position, role in enumerate(schema.required)}
    else:
        raise InputError(f"{path}: {_unrecognised(names, schema)}")
    return Layout(positions, len(names), tuple(names))


def _named_positions(path: Path, header: Sequence[str], schema: Schema) -> dict[str, int]:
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
    matches = {
        role: [[at for at, key in enumerate(keys) if key in equals.split()] for equals in names]
        for role, names in (schema.required | schema.optional).items()
    }
    candidates = {role: next(filter(None, found), []) for role, found in matches.items()}
    # Names come in pairs: beside source and target, a lone source_id is where the fact came from.
    if pair := next(filter(all, zip(matches.get("head", []), matches.get("tail", []), strict=True)), None):
        candidates["head"], candidates["tail"] = pair
    if schema.chosen and not schema.chosen_positions:
        for role, name in zip(schema.required, schema.chosen, strict=True):
            exact = [at for at, cell in enumerate(cells) if cell.strip() == name]
            candidates[role] = exact or [at for at, key in enumerate(keys) if key and key == column_key(name)]
    return candidates


def _headerless_positions(path: Path, rows: Sequence[Row], schema: Schema) -> tuple[dict[str, int], int]:
    """Each role's column, and the table's width: that of most rows, so that an error names the odd one."""
    needed = len(schema.required)
    widths = Counter(filled_width(cells) for _, cells in rows)
    least = max(schema.chosen_positions, default=needed - 1) + 1
    width = max(widths, key=lambda width: (min(width, least), widths[width]))
    if schema.chosen_positions:
        return _numbered_positions(path, width, schema), width
    used = sorted({position for _, cells in rows for position in _filled_positions(cells[:width])})
    if schema.chosen or len(used) != needed:
        line, cells = rows[0]
        raise error_at(path, line, _unrecognised([cells[at] for at in used if at < len(cells)], schema))
    return dict(zip(schema.required, used, strict=True)), width


def _numbered_positions(path: Path, width: int, schema: Schema) -> dict[str, int]:
    if (last := max(schema.chosen_positions)) >= width:
        raise InputError(f"{path}: there is no column {last + 1}, only {width}. {schema.mend}")
    return dict(zip(schema.required, schema.chosen_positions, strict=True))


def _filled_positions(cells: Sequence[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if cell.strip()}


def _refuse_rows_above_header(path: Path, titles: list[Row], header_line: int, used: set[int]) -> None:
    for line, cells in titles:
        if used <= _filled_positions(cells):
            problem = f"this looks like a row of the table, but the header is on line {header_line}."
            raise error_at(path, line, f"{problem} Move the header to the top, or delete what is above it.")


def _unrecognised(cells: Sequence[str], schema: Schema) -> str:
    roles = ", ".join(schema.required)
    found = ", ".join(repr(cell.strip()[:40]) for cell in cells[:20])
    if len(cells) < len(schema.required):
        mend = schema.mend if len(cells) > 1 else "Separate the columns with tabs, commas or semicolons."
        needed = f"{schema.content} need {len(schema.required)} columns ({roles})"
        return f"{needed}, found {len(cells)}: {found}. {mend}"
    if schema.chosen:
        return f"--columns names {', '.join(schema.chosen)}, but the columns are {found}. {schema.mend}"
    return f"cannot tell which of the {len(cells)} columns ({found}) to read. {schema.mend}"
