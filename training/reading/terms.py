"""Labels and types: read from their own files, and lined up with the ids."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from query2box.training.dataset import Terms
from query2box.training.reading.columns import distinct_pairs, positions_in, strings
from query2box.training.reading.facts import GRAPH_READERS
from query2box.training.reading.report import Dropped, Source
from query2box.training.reading.roles import LABELS, Schema
from query2box.training.reading.statements import Pairs
from query2box.training.reading.tables import read_table
from query2box.training.reading.text import plain_name
from query2box.training.reading.typed_ids import one_type_a_row


def read_pairs(
    path: Path, schema: Schema, encoding: str | None, known_ids: pa.Array
) -> tuple[Sequence[Pairs], Source]:
    """A file of labels or of types."""
    none_used = f"none of these {schema.content} was used. Ids must be spelled as they are in the facts"
    if read := GRAPH_READERS.get(plain_name(path).suffix):
        statements = read(path, encoding)
        pairs = statements.labels if schema is LABELS else statements.types
        used = sum(int((ids.positions(known_ids) >= 0).sum()) for ids, _ in pairs)
        unused = Dropped(f"not among the {schema.content} of the graph's ids", statements.source.rows - used)
        notes = () if used else (none_used,)
        return pairs, replace(statements.source, dropped=(unused,) if unused.rows else (), notes=notes)

    table = read_table(path, schema, encoding)
    positions = table.columns["id"].positions(known_ids)
    table.drop(positions < 0, "id not in the graph")
    if schema is LABELS:
        rows = np.flatnonzero(table.kept)
        later = table.kept.copy()
        later[rows[np.unique(positions[rows], return_index=True)[1]]] = False
        table.drop(later, "id already has a label")
    if not table.kept.any():
        table.note(none_used)
    ids, values = table.kept_columns().values()
    return [(ids, values)], table.source


def make_terms(
    entity_ids: pa.Array, relation_ids: pa.Array, labels: Sequence[Pairs], types: Sequence[Pairs]
) -> tuple[Terms, Terms]:
    """Where an id has several labels, the first one counts."""
    all_labels, all_types = _as_table(labels), one_type_a_row(_as_table(types))

    # Entities and relations that are both numbered from 0 share ids by chance, and those mean the entities.
    numbers = relation_ids.filter(pc.utf8_is_digit(relation_ids))
    of_relations = ~pc.field("id").isin(entity_ids.filter(pc.is_in(entity_ids, numbers)))
    return (
        _terms(entity_ids, all_labels, all_types),
        _terms(relation_ids, all_labels.filter(of_relations), all_types.filter(of_relations)),
    )


def _terms(ids: pa.Array, labels: pa.Table, types: pa.Table) -> Terms:
    first_label = pc.index_in(ids, labels["id"].combine_chunks())
    owned = pa.table({"owner": positions_in(types["id"], ids), "type": types["value"]})
    owned = owned.filter(pc.field("owner") >= 0).group_by(["owner", "type"]).aggregate([])
    owned = owned.sort_by([("owner", "ascending"), ("type", "ascending")])
    offsets = np.searchsorted(owned["owner"].to_numpy(), np.arange(len(ids) + 1))
    return Terms(
        ids,
        labels["value"].combine_chunks().take(first_label).fill_null(""),
        pa.LargeListArray.from_arrays(offsets, owned["type"].combine_chunks()),
    )


def _as_table(pairs: Sequence[Pairs]) -> pa.Table:
    nothing = pa.table({"id": strings([]), "value": strings([])})
    tables = [distinct_pairs(ids, values)[0] for ids, values in pairs if len(ids)]
    return pa.concat_tables([nothing, *tables]).filter(pc.field("value") != "")
