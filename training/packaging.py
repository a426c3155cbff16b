"""A dataset in the forms that a model needs, and from it and some weights, a whole model."""

from functools import cached_property

import numpy as np

from query2box.model.boxes import BoxModel
from query2box.model.graph import Graph, build_graph
from query2box.model.manifest import TrainingRecord
from query2box.model.scan_index import quantise
from query2box.model.trained import TrainedModel
from query2box.model.vocabulary import Vocabulary
from query2box.training.checkpoint import Run
from query2box.training.dataset import Dataset, Terms


class Packager:
    """What only the end of a run needs is built on first use, so that training starts sooner."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self.valid = dataset, dataset.valid
        self.sizes = len(dataset.entities.ids), len(dataset.relations.ids)
        self.train_graph = build_graph(dataset.train, *self.sizes)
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

    def package(self, boxes: BoxModel, run: Run) -> TrainedModel:
        weights = {name: tensor.cpu().numpy() for name, tensor in boxes.state_dict().items()}
        return TrainedModel(
            architecture=boxes.architecture,
            weights=weights,
            radius_weights=np.array(run.radius_weights, np.float32),
            codes=quantise(weights["entities"]),
            entities=self.entities,
            relations=self.relations,
            graph=self.whole_graph,
            valid_facts=self.valid,
            training=TrainingRecord(
                preset=run.preset,
                seed=run.seed,
                steps=run.inherited_steps + run.steps,
                queries=run.steps * run.recipe.sampling.batch_size,
                learned_valid=self.learns_valid and run.scored,
            ),
            validation=run.validation,
        )


def _vocabulary(kind: str, terms: Terms) -> Vocabulary:
    return Vocabulary.build(kind, terms.ids.to_pylist(), terms.labels.to_pylist(), terms.types.to_pylist())
