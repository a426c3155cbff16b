"""Facts, turned back into text."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from query2box.training.dataset import Dataset, Facts
from query2box.training.reading.keys import distinct_facts

BATCH_ROWS = 1 << 16


def as_text(facts: Facts, entity_ids: pa.Array, relation_ids: pa.Array) -> pa.Table:
    ids = {"head": entity_ids, "relation": relation_ids, "tail": entity_ids}
    return pa.table({role: ids[role].take(column) for role, column in zip(ids, facts.T, strict=True)})


def write_facts(dataset: Dataset, out: BinaryIO) -> None:
    """Sorted and tab-separated, in UTF-8. No id holds a tab or a line break, so nothing is quoted."""
    entity_ids, relation_ids = dataset.entities.ids, dataset.relations.ids
    facts = distinct_facts(
        np.concatenate([dataset.train, dataset.valid]), (len(entity_ids), len(relation_ids))
    )
    tab = pa.scalar("\t", pa.large_string())
    for start in range(0, len(facts), BATCH_ROWS):
        columns = as_text(facts[start : start + BATCH_ROWS], entity_ids, relation_ids).columns
        out.write("\n".join([*pc.binary_join_element_wise(*columns, tab).to_pylist(), ""]).encode())
