"""Training the classifier and the entity predictor together, and what they then believe."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from query2box.training.adam import RowAdam
from query2box.training.cores import all_cores
from query2box.training.discovery.classifier import Classifier, pieces
from query2box.training.discovery.corpus import Corpus
from query2box.training.discovery.first_guess import first_guess
from query2box.training.discovery.predictor import NEGATIVES, Predictor, discovery_loss
from query2box.training.discovery.word_vectors import word_vectors
from query2box.training.gradients import RowGradients
from query2box.training.loop import Course, Loop
from query2box.training.negatives import WeightedDraw
from query2box.training.schedule import Schedule
from query2box.training.team import Team
from query2box.training.terminal import Terminal

_BATCH = 128
_PASSES, _LEAST_STEPS, _MOST_STEPS = 3, 300, 30_000
_GUIDED = 0.75  # the share of the steps that learn the first guess
_CLASSIFIER_RATE, _PREDICTOR_RATE = 4e-3, 2e-2
_SETTLED = 0.1  # of the predictor's rate, once it is no longer guided
_LEAST_PARTNERS = 3  # rarer entities share one vector, or psi would learn their pairs by rote
_MISREADING = 0.01  # the classifier is surer than it should be, so no relation gets less than this


@dataclass(frozen=True)
class Beliefs:
    first_guess: Tensor  # (sentences,) a relation for each
    of_sentences: Tensor  # (sentences, relations) the classifier's probabilities, from the words alone
    of_pairs: Tensor  # (pairs, relations) probabilities, from all of a pair's sentences and its two entities


class Learner:
    name = "classifier"

    def __init__(self, corpus: Corpus, relations: int, seed: int, guided_steps: int) -> None:
        self.corpus, self._guided_steps, self._rng = corpus, guided_steps, np.random.default_rng(seed)
        vectors = word_vectors(corpus)
        self.first_guess = first_guess(corpus, vectors, relations, seed)

        has_own = corpus.pairs.sort().values.unique(dim=0).flatten().bincount() >= _LEAST_PARTNERS
        self._vector_of = has_own.cumsum(0) * has_own
        self.classifier = Classifier(vectors, relations)
        self.predictor = Predictor(int(has_own.sum()) + 1, relations)
        self._adams = {
            weights: RowAdam(weights.data)
            for weights in (*self.classifier.parameters(), *self.predictor.parameters())
        }
        sides = (side.unique(return_counts=True) for side in self._vector_of[corpus.pairs[corpus.pair_of]].T)
        self._sides = [(vectors, WeightedDraw(counts.numpy(), power=1)) for vectors, counts in sides]

    def step(self, step: int, pace: float) -> float:
        guided = step <= self._guided_steps
        rows = torch.from_numpy(self._rng.integers(len(self.corpus), size=_BATCH))
        false_heads, false_tails = (side[draw((_BATCH, NEGATIVES), self._rng)] for side, draw in self._sides)
        costs = self.predictor.costs(self._vector_of[self.corpus.entities(rows)], false_heads, false_tails)
        log_q = self.classifier(pieces(self.corpus, rows))
        # Guided, the classifier learns the first guess, and the predictor pays the cost of that relation.
        loss = nll_loss(log_q - costs, self.first_guess[rows]) if guided else discovery_loss(log_q, costs)
        loss.backward()

        rates = _CLASSIFIER_RATE, _PREDICTOR_RATE * (1 if guided else _SETTLED)
        for network, rate in zip((self.classifier, self.predictor), rates, strict=True):
            for weights in network.parameters():
                assert weights.grad is not None
                self._adams[weights].update(_by_row(weights.grad), step, pace * rate)
                weights.grad = None
        return loss.item()

    def weights(self) -> dict[str, Tensor]:
        return self.classifier.state_dict() | self.predictor.state_dict()

    @torch.no_grad()
    def beliefs(self) -> Beliefs:
        corpus = self.corpus
        self.classifier.eval()
        q = torch.cat([self.classifier(pieces(corpus, rows)).exp() for rows in corpus.chunks()])
        sums = q.new_zeros(len(corpus.pairs), q.shape[1]).index_add_(0, corpus.pair_of, q)
        read = sums / sums.sum(1, keepdim=True)
        pairs = self._vector_of[corpus.pairs].split(_BATCH)
        psi = torch.cat([self.predictor.psi(*some.split(1, 1))[:, 0] for some in pairs])
        return Beliefs(self.first_guess, q, ((read + _MISREADING).log() + psi).softmax(1))


def learn(corpus: Corpus, relations: int, seed: int, steps: int | None, terminal: Terminal) -> Beliefs:
    steps = steps or min(max(_PASSES * len(corpus) // _BATCH, _LEAST_STEPS), _MOST_STEPS)
    course = Course(schedule=Schedule(end_step=steps, fade=0.5))
    # A step is too small to share between cores, so torch gets one. That also makes a seed repeatable.
    with all_cores(), torch.random.fork_rng([]):
        torch.manual_seed(seed)
        learner = Learner(corpus, relations, seed, guided_steps=int(_GUIDED * steps))
        Loop(course, learner, Team(torch.device("cpu")), terminal).finish()
        return learner.beliefs()


def _by_row(gradient: Tensor) -> RowGradients:
    if gradient.is_sparse:
        gradient = gradient.coalesce()
        return RowGradients(gradient.indices()[0], gradient.values())
    return RowGradients(torch.arange(len(gradient)), gradient)
