"""One training step: each core draws a share of the batch and finds its gradients, then updates some rows."""

from abc import ABC, abstractmethod
from concurrent.futures import Future
from functools import partial
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from query2box.model.boxes import BoxModel
from query2box.model.graph import Graph
from query2box.model.operators import empty_model
from query2box.training.adam import RowAdam
from query2box.training.cores import Cores
from query2box.training.gradients import Gradients, RowGradients, summed
from query2box.training.guesses import NO_GUESSES
from query2box.training.link_objective import LinkModel, LinkObjective
from query2box.training.objective import Objective
from query2box.training.presets import Lessons, LinkRecipe, Recipe
from query2box.training.sampling import Batch, Sampler
from query2box.training.team import Team

_SMALLEST_SHARE = 256  # queries; below this, threads only wait for each other's Python
_STEPS_A_DRAW = 50  # of the guessed facts, at least: each draw builds a graph

Model = TypeVar("Model", bound=BoxModel | LinkModel)
Plan = TypeVar("Plan", bound=Lessons)


def initial_model(recipe: Recipe, entity_count: int, relation_count: int, seed: int) -> BoxModel:
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model = empty_model(recipe.architecture, entity_count, relation_count)
        reach = recipe.initial_reach / recipe.architecture.dim
        model.entities.uniform_(-reach, reach)
        model.relations[:, 0].uniform_(-reach, reach)
        model.relations[:, 1].uniform_(0, reach)
        model.relations[:, 2:] = 1
    return model


class Learner(ABC, Generic[Model, Plan]):
    name: str

    def __init__(self, model: Model, graph: Graph, recipe: Plan, seed: int, team: Team, cores: Cores) -> None:
        self.model = model
        model.to(team.device)
        self._recipe, self._seed, self._team, self._cores = recipe, seed, team, cores
        self._optimisers = {name: RowAdam(tensor) for name, tensor in model.state_dict().items()}
        most = 1 if model.entities.is_cuda else recipe.sampling.batch_size // team.size // _SMALLEST_SHARE
        self._shares = range(max(1, min(cores.count, most)))
        self._sampling = recipe.sampling.shared_by(team.size * len(self._shares))
        self._objective = self._new_objective()
        self.guesses = NO_GUESSES
        self.learn_from(graph)

    @abstractmethod
    def _new_objective(self) -> Objective | LinkObjective: ...

    def learn_from(self, graph: Graph) -> None:
        self._graph, self._draw = graph, -1
        self._sample_from(graph)

    def step(self, step: int, pace: float) -> float:
        """Take the step of this number, from 1, at `pace` times the recipe's rates. Returns the mean loss."""
        self._redraw_guesses(step)
        found: list[Gradients] = self._cores.map(partial(self._gradients, step), self._shares)
        dense = zip(*[[part.losses.mean(), *part.networks] for part in found], strict=True)
        totals: list[Tensor] = self._team.total([sum(parts[1:], parts[0]) for parts in dense])
        to_entities = self._team.everyones([share.entities for share in found])
        to_relations = self._team.everyones([share.relations for share in found])
        recipe = self._recipe

        def update(share: int) -> None:
            entities, relations = self._optimisers["entities"], self._optimisers["relations"]
            entities.update(self._own(to_entities, entities, share), step, pace * recipe.entity_rate)
            relations.update(self._own(to_relations, relations, share), step, pace * recipe.relation_rate)

        self._cores.map(update, self._shares)
        for (name, _), values in zip(self.model.named_parameters(), totals[1:], strict=True):
            every_row = torch.arange(len(values), device=values.device)
            self._optimisers[name].update(RowGradients(every_row, values), step, pace * recipe.network_rate)
        return totals[0].item() / (self._team.size * len(self._shares))

    def weights(self) -> dict[str, Tensor]:
        return self.model.state_dict()

    def tensors(self) -> dict[str, Tensor]:
        """The live weights and optimiser state, by name."""
        return {
            f"{part}.{name}": getattr(optimiser, part)
            for name, optimiser in self._optimisers.items()
            for part in ("table", "mean", "square")
        }

    def _sample_from(self, graph: Graph) -> None:
        self._sampler = Sampler(graph, self._sampling)
        self._ahead: dict[int, Future[Batch]] = {}

    def _redraw_guesses(self, step: int) -> None:
        draw = step // max(_STEPS_A_DRAW, self._graph.fact_count // 3000)
        if len(self.guesses.facts) and draw != self._draw:
            self._draw, rng = draw, np.random.default_rng([self._seed, draw])
            self._sample_from(self.guesses.added_to(self._graph, len(self.model.relations) // 2, rng))

    def _gradients(self, step: int, share: int) -> Gradients:
        if not self.model.entities.is_cuda:
            return self._objective.gradients(self._batch(step, share))
        # Spare cores draw the coming batches while the GPU works on this one.
        for coming in range(step, step + self._cores.count + 1):
            if coming not in self._ahead:
                self._ahead[coming] = self._cores.pool.submit(self._batch, coming, share)
        return self._objective.gradients(self._ahead.pop(step).result())

    def _batch(self, step: int, share: int) -> Batch:
        """Each has random numbers of its own, so neither timing nor resuming changes it."""
        return self._sampler.batch(np.random.default_rng([self._seed, self._team.rank, share, step]))

    def _own(self, pieces: list[RowGradients], optimiser: RowAdam, share: int) -> RowGradients:
        """The summed gradients for this share's stretch of the table."""
        if len(self._shares) > 1:
            bounds = np.array([share, share + 1]) * len(optimiser.table) // len(self._shares)
            stretches = [slice(*piece.rows.numpy().searchsorted(bounds)) for piece in pieces]
            pieces = [
                RowGradients(rows[own], values[own])
                for (rows, values), own in zip(pieces, stretches, strict=True)
            ]
        return summed(pieces)


class BoxLearner(Learner[BoxModel, Recipe]):
    name = "boxes"

    def _new_objective(self) -> Objective:
        return Objective(self.model, self._recipe, self._sampling.mix)


class LinkLearner(Learner[LinkModel, LinkRecipe]):
    name = "link scorer"

    def _new_objective(self) -> LinkObjective:
        return LinkObjective(self.model, self._recipe.penalty)
