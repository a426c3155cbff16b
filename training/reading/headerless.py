"""A table with no known header may have an unknown one, or its columns in another order."""

import numpy as np

from query2box.training.reading.columns import Column, sorted_ids
from query2box.training.reading.roles import FACTS, column_key
from query2box.training.reading.tables import Table

ENOUGH_TO_TELL = 20  # rows, or relations: with fewer, anything can be chance
UNLIKELY = 0.002
COLUMN_WORDS = {
    name for names in FACTS.required.values() for name in " ".join(names).split() if len(name) > 1
} - {"type", "label"}  # these two are common relations


def check_headerless(table: Table, *, may_stop: bool) -> None:
    """Stop where the table is probably misread, and leave a note where it may be."""
    if not table.kept.any():
        return
    columns = table.kept_columns()
    head, relation, tail = columns["head"], columns.get("relation"), columns["tail"]
    row = int(table.kept.argmax())
    first = [columns[role].text(0) for role in FACTS.required if role in columns]
    shown = ",".join(first)

    if _first_row_stands_alone(head, relation, tail):
        is_worded = any(column_key(cell) in COLUMN_WORDS for cell in first)
        if may_stop and (is_worded or (relation and _relations_recur(relation))):
            raise table.error(
                row,
                f"cannot tell whether {shown!r} is a header or a fact. If it is a header, name the head, "
                f"relation and tail in that order: --columns {shown!r}. If it is a fact: --columns 1,2,3.",
            )
        table.note(f"the first row, {shown!r}, was read as a fact. If it is a header, name it with --columns")

    if not (may_stop and relation):
        return
    heads, relations, tails = (len(column.distinct()) for column in (head, relation, tail))
    if relations >= max(ENOUGH_TO_TELL, 5 * min(heads, tails)):
        order = "1,3,2" if tails <= heads else "2,1,3"
        raise table.error(
            row,
            f"there is no header, and the second column has too many values ({relations:,}) to pass for the "
            f"relation. Give the order of head, relation and tail: --columns {order}, or --columns 1,2,3.",
        )


def _first_row_stands_alone(head: Column, relation: Column | None, tail: Column) -> bool:
    """None of its cells is seen again."""
    if relation and relation.is_in([relation.text(0)]).sum() > 1:
        return False
    ends = [head.text(0), tail.text(0)]
    return not (head.is_in(ends) | tail.is_in(ends))[1:].any()


def _relations_recur(relation: Column) -> bool:
    """So nearly always that a first row with a relation of its own is unlikely to be chance."""
    lone = np.count_nonzero(np.bincount(relation.positions(sorted_ids([relation]))) == 1)
    return len(relation) >= ENOUGH_TO_TELL and bool(lone <= max(1, len(relation) * UNLIKELY))
