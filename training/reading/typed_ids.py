"""Gene 7157 and disease 7157 are two things. An id that is seen with several types becomes `type:id`."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from query2box.training.reading.columns import Column, distinct_pairs, strings
from query2box.training.reading.statements import Statements

TYPE_SEPARATORS = r"\s*[|;]\s*"  # KGX's, and Neo4j's and Gremlin's


def clashing_ids(files: Sequence[Statements]) -> pa.LargeStringArray:
    """Every `type:id` whose id has no one type that all its rows agree on."""
    pairs = [distinct_pairs(*pair)[0] for file in files for pair in file.beside_facts("type")]
    if not pairs:
        return strings([])
    typed = pa.concat_tables(pairs).filter(pc.field("value") != "")
    cells = (
        typed.set_column(1, "value", pc.utf8_lower(typed["value"])).group_by(["id", "value"]).aggregate([])
    )
    uses = one_type_a_row(cells).group_by(["id", "value"]).aggregate([([], "count_all")])
    counts = uses.group_by("id").aggregate([("count_all", "max")])
    counts = counts.join(cells.group_by("id").aggregate([([], "count_all")]), "id")
    clashing = counts.filter(pc.field("count_all_max") < pc.field("count_all"))["id"].combine_chunks()
    return _qualified(typed.filter(pc.is_in(typed["id"], clashing))).unique().sort()


def qualify(file: Statements, qualified_ids: pa.Array) -> Statements:
    """Write `type:id` wherever that is one of `qualified_ids`."""
    columns = dict(file.columns)
    for side in ("head", "tail"):
        if f"{side} type" in columns and len(qualified_ids):
            pairs, codes = distinct_pairs(columns[side], columns[f"{side} type"])
            qualified = _qualified(pairs)
            ids = pc.if_else(pc.is_in(qualified, qualified_ids), qualified, pairs["id"])
            columns[side] = Column(ids.combine_chunks(), codes)
    return replace(file, columns=columns)


def one_type_a_row(types: pa.Table) -> pa.Table:
    lists = pc.split_pattern_regex(types["value"].combine_chunks(), TYPE_SEPARATORS)
    split = pa.table({"id": types["id"].take(pc.list_parent_indices(lists)), "value": lists.flatten()})
    return split.filter(pc.field("value") != "")


def _qualified(pairs: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(pairs["value"], pairs["id"], pa.scalar(":", pa.large_string()))
