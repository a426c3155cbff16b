"""A graph, from one file or a folder, with a report of what was read."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from query2box.training.dataset import Dataset, Facts, Terms
from query2box.training.reading import findings
from query2box.training.reading.columns import sorted_ids
from query2box.training.reading.dump import as_text
from query2box.training.reading.facts import read_statements
from query2box.training.reading.folder import find_files
from query2box.training.reading.keys import distinct_facts
from query2box.training.reading.options import ReadOptions
from query2box.training.reading.report import Leaks, Report, Source
from query2box.training.reading.roles import LABELS, TYPES
from query2box.training.reading.statements import Pairs, Statements
from query2box.training.reading.terms import make_terms, read_pairs
from query2box.training.reading.typed_ids import clashing_ids, qualify
from query2box.training.splitting import split

NO_OPTIONS = ReadOptions()


def read_graph(path: Path, options: ReadOptions = NO_OPTIONS) -> tuple[Dataset, Report]:
    paths = find_files(path)
    files = {"train": read_statements(paths["train"], options)}
    if "valid" in paths:
        files["valid"] = read_statements(paths["valid"], options, is_sample=True)
    typed_ids = clashing_ids(list(files.values()))
    files = {part: qualify(file, typed_ids) for part, file in files.items()}
    entity_ids, relation_ids = _ids(files.values())
    facts = {part: _numbered(file, entity_ids, relation_ids) for part, file in files.items()}
    duplicates = sum(len(files[part].columns["head"]) - len(facts[part]) for part in files)
    entities, relations, term_sources = _read_terms(files.values(), paths, options, entity_ids, relation_ids)
    sources = {part: file.source for part, file in files.items()}
    del files

    train, valid, leaks = facts["train"], facts["train"][:0], {}
    if "valid" in facts:
        repeated, leaks["valid"] = findings.find_leaks(
            facts["valid"], train, (len(entity_ids), len(relation_ids))
        )
        valid = facts["valid"][~repeated]
    known = np.concatenate([train, valid]) if len(valid) else train
    if "test" in paths:
        test = qualify(read_statements(paths["test"], options, is_sample=True), typed_ids)
        sources["test"], leaks["test"] = test.source, _test_leaks(test, known, entity_ids, relation_ids)
    rare_entities = findings.rare_entities(train, entity_ids)
    if not (valid_is_given := len(valid) > 0):
        train, valid = split(train)

    report = Report(
        sources=sources | term_sources,
        facts=len(known),
        entities=len(entity_ids),
        relations=len(relation_ids),
        train_facts=len(train),
        valid_facts=len(valid),
        valid_is_given=valid_is_given,
        labelled=sum(_filled(pc.binary_length(terms.labels)) for terms in (entities, relations)),
        typed=sum(_filled(pc.list_value_length(terms.types)) for terms in (entities, relations)),
        duplicates=duplicates,
        self_loops=int((known[:, 0] == known[:, 2]).sum()),
        leaks=leaks,
        mirrors=findings.mirrors(known, len(entity_ids), relation_ids),
        rare_entities=rare_entities,
        look_alike_entities=findings.look_alikes(entity_ids),
        look_alike_relations=findings.look_alikes(relation_ids),
        mangled_ids=findings.mangled(entity_ids),
        ids_told_apart_by_type=findings.listed(typed_ids),
    )
    pa.default_memory_pool().release_unused()
    return Dataset(entities, relations, train, valid, valid_is_given), report


def read_facts(path: Path, options: ReadOptions = NO_OPTIONS, entity_ids: pa.Array | None = None) -> pa.Table:
    """One file's distinct facts, sorted. A model's `entity_ids` say which ids are written `type:id`."""
    file = read_statements(path, options, is_sample=True)
    file = qualify(file, clashing_ids([file]) if entity_ids is None else entity_ids)
    ids = _ids([file])
    return as_text(_numbered(file, *ids), *ids)


def _ids(files: Collection[Statements]) -> tuple[pa.Array, pa.Array]:
    entity_ids = sorted_ids(file.columns[side] for file in files for side in ("head", "tail"))
    return entity_ids, sorted_ids(file.columns["relation"] for file in files)


def _numbered(file: Statements, entity_ids: pa.Array, relation_ids: pa.Array) -> Facts:
    ids = {"head": entity_ids, "relation": relation_ids, "tail": entity_ids}
    facts = np.stack([file.columns[role].positions(ids[role]) for role in ids], axis=1)
    return distinct_facts(facts, (len(entity_ids), len(relation_ids)))


def _read_terms(
    files: Collection[Statements],
    paths: dict[str, Path],
    options: ReadOptions,
    entity_ids: pa.Array,
    relation_ids: pa.Array,
) -> tuple[Terms, Terms, dict[str, Source]]:
    pairs: dict[str, list[Pairs]] = {"labels": [], "types": []}
    sources, known_ids = {}, pa.concat_arrays([entity_ids, relation_ids])
    for part, schema, given in (("labels", LABELS, options.labels), ("types", TYPES, options.types)):
        for number, path in enumerate(given or ([paths[part]] if part in paths else []), 1):
            name = f"{part} {number}" if number > 1 else part
            from_file, sources[name] = read_pairs(path, schema, options.encoding, known_ids)
            pairs[part] += from_file
    for file in files:
        pairs["labels"] += [*file.labels, *file.beside_facts("label")]
        pairs["types"] += [*file.types, *file.beside_facts("type")]
    return *make_terms(entity_ids, relation_ids, pairs["labels"], pairs["types"]), sources


def _test_leaks(test: Statements, known: Facts, entity_ids: pa.Array, relation_ids: pa.Array) -> Leaks:
    """The test file's own ids are numbered after the graph's, for this check alone."""
    entity_ids, relation_ids = (
        pa.concat_arrays([ids, more]).unique()
        for ids, more in zip((entity_ids, relation_ids), _ids([test]), strict=True)
    )
    facts = _numbered(test, entity_ids, relation_ids)
    return findings.find_leaks(facts, known, (len(entity_ids), len(relation_ids)))[1]


def _filled(lengths: pa.Array) -> int:
    return int(np.count_nonzero(lengths.to_numpy()))
