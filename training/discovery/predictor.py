"""The entity predictor, which says how well two entities suit a relation, and the loss that it shares."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

NEGATIVES = 5  # on each side
_ENTITY_DIM = 10
_SENTENCE_ENTROPY, _BATCH_ENTROPY = 0.01, 0.02


class Predictor(nn.Module):
    def __init__(self, entities: int, relations: int, dim: int = _ENTITY_DIM) -> None:
        super().__init__()
        vectors, forms = 0.3 * torch.randn(entities, dim), 0.03 * torch.randn(relations, dim, dim)
        # psi starts at the odds of a true fact. Else the first relation to learn them takes every sentence.
        vectors[:, 0], forms[:, 0, 0] = 1, -math.log(2 * NEGATIVES)
        self.entities = nn.Embedding(entities, dim, sparse=True, _weight=vectors)
        self.C = nn.Parameter(forms)
        self.a, self.b = (nn.Parameter(torch.zeros(relations, dim)) for _ in range(2))

    def psi(self, heads: Tensor, tails: Tensor) -> Tensor:
        """`e1' C_r e2 + a_r . e1 + b_r . e2`. Ids (facts, 1) and (facts, n) give (facts, n, relations)."""
        e1, e2 = self.entities(heads), self.entities(tails)
        if heads.shape[1] == 1:
            paired = e2 @ torch.einsum("fi,rij->fjr", e1[:, 0], self.C)
        else:
            paired = e1 @ torch.einsum("fj,rij->fir", e2[:, 0], self.C)
        scores: Tensor = paired + e1 @ self.a.T + e2 @ self.b.T
        return scores

    def costs(self, pairs: Tensor, false_heads: Tensor, false_tails: Tensor) -> Tensor:
        """The loss of each pair under each relation: (pairs, relations)."""
        heads, tails = pairs.split(1, 1)
        by_tail = self.psi(heads, torch.cat([tails, false_tails], 1))
        false = torch.cat([by_tail[:, 1:], self.psi(false_heads, tails)], 1)
        return -logsigmoid(by_tail[:, 0]) - logsigmoid(-false).sum(1)


def discovery_loss(log_q: Tensor, costs: Tensor) -> Tensor:
    """The expected cost under the classifier. Each sentence should be sure, and the batch varied."""
    q = log_q.exp()  # (sentences, relations)
    log_mean = log_q.logsumexp(0) - math.log(len(q))
    sentence_entropy, batch_entropy = -(q * log_q).sum(1).mean(), -(log_mean.exp() * log_mean).sum()
    return (q * costs).sum(1).mean() + _SENTENCE_ENTROPY * sentence_entropy - _BATCH_ENTROPY * batch_entropy
