"""Each query's loss, from its distances to answers and to sampled entities."""

from torch import Tensor
from torch.nn.functional import logsigmoid, softplus

_NEVER = -1e4  # a logit whose exponential is zero; minus infinity would give NaN where all are masked


def negative_sampling_loss(positives: Tensor, negatives: Tensor, is_answer: Tensor, gamma: float) -> Tensor:
    """Ren et al., eq. 4. `positives` is (queries, answers); the next two are (queries, negatives)."""
    wrong = ~is_answer
    repulsion = (logsigmoid(negatives - gamma) * wrong).sum(1) / wrong.sum(1).clamp(min=1)
    return -logsigmoid(gamma - positives).mean(1) - repulsion


def sampled_softmax_loss(positives: Tensor, negatives: Tensor, is_answer: Tensor, log_odds: Tensor) -> Tensor:
    """Cross-entropy of each answer against the wrong entities, corrected for how often those are drawn."""
    rivals = (-negatives - log_odds).masked_fill(is_answer, _NEVER).logsumexp(1, keepdim=True)
    return softplus(rivals + positives).mean(1)
