"""Models with random weights, of any size and with any ids: the service does not care how good they are."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from query2box.model.calibration import UNCALIBRATED
from query2box.model.folder import save_model
from query2box.model.graph import build_graph
from query2box.model.links import NO_CLUSTERS, UNFITTED, Links
from query2box.model.manifest import Architecture, TrainingRecord
from query2box.model.operators import empty_model
from query2box.model.scan_index import quantise
from query2box.model.trained import TrainedModel
from query2box.model.vocabulary import Vocabulary
from query2box.training.rule_mining import mine_roles, mine_rules, novelty

RELATIONS = ["knows", "likes", "owns"]


def numbered(count: int) -> list[str]:
    return [f"e{number}" for number in range(count)]


def random_links(graph, relation_count, dim, random):
    points, relations = (
        random.standard_normal((n, dim), np.float32) for n in (graph.entity_count, 2 * relation_count)
    )
    clues = (
        mine_rules(graph, relation_count),
        mine_roles(graph, relation_count),
        novelty(graph, relation_count),
        np.zeros(2 * relation_count, np.float32),
    )
    return Links(points / 2, relations, *clues, UNFITTED, NO_CLUSTERS)


def write_untrained(folder: Path, ids: Iterable[str], dim: int = 16, degree: int = 5, seed: int = 0) -> str:
    """Returns the model's id."""
    ids, random = sorted(ids), np.random.default_rng(seed)
    architecture = Architecture(dim=dim, alpha=0.2, width=16, operators="tuned")
    state = empty_model(architecture, len(ids), len(RELATIONS)).state_dict()
    weights = {name: random.standard_normal(tuple(value.shape), np.float32) for name, value in state.items()}
    heads = np.repeat(np.arange(len(ids)), degree)
    steps = np.tile(np.arange(degree), len(ids))
    facts = np.column_stack([heads, steps % len(RELATIONS), (7 * heads + steps) % len(ids)]).astype(np.int32)
    graph = build_graph(facts, len(ids), len(RELATIONS))
    model = TrainedModel(
        architecture=architecture,
        weights=weights,
        links=random_links(graph, len(RELATIONS), dim, random),
        calibration=UNCALIBRATED,
        codes=quantise(weights["entities"]),
        entities=Vocabulary.build("entity", ids, [""] * len(ids), [["thing"]] * len(ids)),
        relations=Vocabulary.build("relation", RELATIONS, [""] * len(RELATIONS), [[]] * len(RELATIONS)),
        graph=graph,
        valid_facts=facts[:0],
        training=TrainingRecord(
            preset="fast", seed=seed, steps=0, queries=0, calibrated_on=0, learned_valid=False
        ),
        validation=None,
    )
    return save_model(model, folder, overwrite=True)
