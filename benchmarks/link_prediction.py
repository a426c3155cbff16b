"""Training time to a link-prediction MRR: our link scorer's ComplEx, beside PyKEEN's.

pip install pykeen    # only this benchmark needs it
python benchmarks/link_prediction.py DATA/codex-s

Both get every core, as many numbers for an entity, and the same judge: the MRR of the valid facts' heads and
tails, filtered by train and valid. Start-up and judging are off the clock.
"""

import itertools
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pykeen.models import ComplEx
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop
from pykeen.training.callbacks import TrainingCallback
from pykeen.triples import CoreTriplesFactory
from torch.optim import Adagrad, Adam

from query2box.model.forecast import aim
from query2box.model.graph import Graph, both_ways, build_graph, fan_span
from query2box.training.cores import all_cores
from query2box.training.learner import LinkLearner
from query2box.training.link_objective import LinkModel
from query2box.training.options import TrainOptions
from query2box.training.presets import LinkRecipe, choose_link_recipe
from query2box.training.reading.graph import read_graph
from query2box.training.schedule import Schedule
from query2box.training.team import Team

TARGETS, MOST_SECONDS, SECONDS_A_CHECK = (0.28, 0.30, 0.32), 30, 0.1
AdamW = partial(Adam, decoupled_weight_decay=True)  # PyKEEN cannot rebuild torch's own
SETTINGS = {  # each with a softmax over every target: an optimiser, and the weight of a cubic penalty
    "Adagrad 0.1, penalty 0.01": (partial(Adagrad, lr=0.1), 0.01),
    "Adagrad 0.1, penalty 0.03": (partial(Adagrad, lr=0.1), 0.03),
    "AdamW 0.01, decay 0.5": (partial(AdamW, lr=0.01, weight_decay=0.5), 0),
    "AdamW 0.02, decay 0.5": (partial(AdamW, lr=0.02, weight_decay=0.5), 0),
    "AdamW 0.02, decay 1": (partial(AdamW, lr=0.02, weight_decay=1), 0),
    "its defaults": None,
}


class FinishedError(Exception):
    pass


class Race:
    """It keeps one run's clock, and stops it to judge."""

    def __init__(self, valid: np.ndarray, whole: Graph) -> None:
        self.edges = torch.from_numpy(both_ways(valid)).long()
        self._is_rival = torch.ones(len(self.edges), whole.entity_count, dtype=torch.bool)
        for row, (source, relation, _) in enumerate(self.edges.tolist()):
            self._is_rival[row, whole.targets[slice(*fan_span(whole, source, relation))]] = False

    def run(self, name: str, train: Callable[["Race"], object]) -> np.ndarray:
        """The seconds to each target, or infinity."""
        self._curve: list[tuple[float, float]] = []
        with suppress(FinishedError):
            train(self)
        times = [min((at for at, mrr in self._curve if mrr >= goal), default=np.inf) for goal in TARGETS]
        best = max(mrr for _, mrr in self._curve)
        print(f"{name:<36}", *(f"{seconds:6.1f} s" for seconds in times), f"  best {best:.3f}", flush=True)
        return np.array(times)

    def start(self) -> None:
        self._seconds, self._since = 0.0, time.perf_counter()

    def judge(self, score: Callable[[], torch.Tensor]) -> None:
        if (lap := time.perf_counter() - self._since) < max(SECONDS_A_CHECK, self._seconds / 30):
            return
        with torch.no_grad():
            scores = score()
        ahead = (scores >= scores.gather(1, self.edges[:, 2:])) & self._is_rival
        self._seconds += lap
        self._curve.append((self._seconds, mrr := float((1 / (1 + ahead.sum(1))).mean())))
        if mrr >= TARGETS[-1] or self._seconds > MOST_SECONDS:
            raise FinishedError
        self._since = time.perf_counter()


def ours(graph: Graph, relation_count: int, recipe: LinkRecipe, race: Race) -> None:
    """With the default recipe, at its full rate."""
    with all_cores() as cores:
        model = LinkModel(recipe.dim, graph.entity_count, relation_count, 0)
        learner = LinkLearner(model, graph, recipe, 0, Team(torch.device("cpu")), cores)
        schedule, (sources, relations, _) = Schedule(fade=0.9), race.edges.T
        learner.step(1, 0)  # loads the kernels
        race.start()
        for schedule.step in itertools.count(1):
            learner.step(schedule.step, schedule.pace)
            race.judge(lambda: aim(model.entities[sources], model.relations[relations]) @ model.entities.T)


def theirs(facts: CoreTriplesFactory, dim: int, setting: tuple | None, race: Race) -> None:
    class Judge(TrainingCallback):
        def post_batch(self, *_: object, **__: object) -> None:
            race.judge(lambda: model.score_t(race.edges[:, :2]))

    new_model = partial(ComplEx, triples_factory=facts, embedding_dim=dim // 2, random_seed=0)
    if setting:
        (optimiser, penalty), small = setting, partial(torch.nn.init.normal_, std=0.01)
        model = new_model(
            loss="crossentropy",
            regularizer="lp" if penalty else None,
            regularizer_kwargs={"weight": penalty, "p": 3, "normalize": False},
            entity_initializer=small,
            relation_initializer=small,
        )
        new_loop = partial(LCWATrainingLoop, optimizer=optimiser(model.parameters()))
    else:
        model, new_loop = new_model(), SLCWATrainingLoop
    loop = new_loop(model=model, triples_factory=facts, automatic_memory_optimization=False)
    race.start()
    loop.train(facts, num_epochs=10**6, batch_size=256, callbacks=Judge(), use_tqdm=False)


def main(folder: str) -> None:
    dataset, _ = read_graph(Path(folder))
    sizes = len(dataset.entities.ids), len(dataset.relations.ids)
    graph = build_graph(dataset.train, *sizes)
    race = Race(dataset.valid, build_graph(np.vstack([dataset.train, dataset.valid]), *sizes))
    recipe = choose_link_recipe(TrainOptions(), graph)
    facts = CoreTriplesFactory(torch.from_numpy(both_ways(dataset.train)).long(), sizes[0], 2 * sizes[1])
    print(f"{f'to an MRR of, in {recipe.dim} dimensions':<36}", *(f"{goal:8.2f}" for goal in TARGETS))
    our_times = race.run("query2box", partial(ours, graph, sizes[1], recipe))
    their_times = [
        race.run(f"PyKEEN, {name}", partial(theirs, facts, recipe.dim, setting))
        for name, setting in SETTINGS.items()
    ]
    print(
        f"{'its quickest, over ours':<36}", *(f"{ratio:8.1f}" for ratio in np.min(their_times, 0) / our_times)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
