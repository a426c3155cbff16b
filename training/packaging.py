"""A dataset in the forms that a model needs, and from it and some weights, a whole model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from query2box.model.arrays import Floats
from query2box.model.boxes import BoxModel
from query2box.model.calibration import UNCALIBRATED, Calibration
from query2box.model.graph import Graph, build_graph
from query2box.model.links import NO_CLUSTERS, UNFITTED, Clusters, Links, LinkWeights
from query2box.model.manifest import TrainingRecord
from query2box.model.rules import Rules
from query2box.model.scan_index import quantise
from query2box.model.trained import TrainedModel
from query2box.model.vocabulary import Vocabulary
from query2box.training.checkpoint import Run
from query2box.training.dataset import Dataset, Terms
from query2box.training.guesses import NO_GUESSES, Guesses
from query2box.training.link_objective import LinkModel
from query2box.training.rule_mining import exposure, mine_roles, mine_rules, novelty
from query2box.training.splitting import FEWEST_HELD_OUT


@dataclass
class Fitted:
    """What a run works out between its stages of learning."""

    clusters: Clusters = NO_CLUSTERS
    link_weights: LinkWeights = UNFITTED
    guesses: Guesses = NO_GUESSES
    calibration: Calibration = UNCALIBRATED


class Packager:
    """What only the end of a run needs is built on first use, so that training starts sooner."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self.valid = dataset, dataset.valid
        self.sizes = len(dataset.entities.ids), len(dataset.relations.ids)
        self.train_graph = build_graph(dataset.train, *self.sizes)
        self.can_validate = len(dataset.valid) >= FEWEST_HELD_OUT  # on fewer, a score is noise
        self.learns_valid = len(dataset.valid) > 0 and not dataset.valid_is_given

    @cached_property
    def whole_graph(self) -> Graph:
        return build_graph(np.concatenate([self._dataset.train, self.valid]), *self.sizes)

    @cached_property
    def entities(self) -> Vocabulary:
        return _vocabulary("entity", self._dataset.entities)

    @cached_property
    def relations(self) -> Vocabulary:
        return _vocabulary("relation", self._dataset.relations)

    def links(self, model: LinkModel, fitted: Fitted, with_valid: bool = False) -> Links:
        rules, roles, novelties = self._whole_clues if with_valid else self._train_clues
        return Links(
            points=model.entities.cpu().numpy(),
            relations=model.relations.cpu().numpy(),
            rules=rules,
            roles=roles,
            novelty=novelties,
            exposure=exposure(self.train_graph, self.valid, self.sizes[1]),
            weights=fitted.link_weights,
            clusters=fitted.clusters,
        )

    @cached_property
    def _train_clues(self) -> tuple[Rules, Rules, Floats]:
        return _clues(self.train_graph, self.sizes[1])

    @cached_property
    def _whole_clues(self) -> tuple[Rules, Rules, Floats]:
        return _clues(self.whole_graph, self.sizes[1])

    def package(self, links: LinkModel, boxes: BoxModel, fitted: Fitted, run: Run) -> TrainedModel:
        learned_valid = self.learns_valid and run.stage == "scored"
        weights = {name: tensor.cpu().numpy() for name, tensor in boxes.state_dict().items()}
        return TrainedModel(
            architecture=boxes.architecture,
            weights=weights,
            links=self.links(links, fitted, learned_valid),
            calibration=fitted.calibration,
            codes=quantise(weights["entities"]),
            entities=self.entities,
            relations=self.relations,
            graph=self.whole_graph,
            valid_facts=self.valid,
            training=TrainingRecord(
                preset=run.preset,
                seed=run.seed,
                steps=run.inherited_steps + run.boxes.steps,
                queries=run.boxes.steps * run.recipe.sampling.batch_size,
                calibrated_on=run.calibrated_on if fitted.calibration.box.is_fitted else 0,
                learned_valid=learned_valid,
                removed_facts=run.removed_facts,
            ),
            validation=run.validation,
        )


def _clues(graph: Graph, relation_count: int) -> tuple[Rules, Rules, Floats]:
    return (
        mine_rules(graph, relation_count),
        mine_roles(graph, relation_count),
        novelty(graph, relation_count),
    )


def _vocabulary(kind: str, terms: Terms) -> Vocabulary:
    return Vocabulary.build(kind, terms.ids.to_pylist(), terms.labels.to_pylist(), terms.types.to_pylist())
