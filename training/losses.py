"""Each query's loss, from its distances to answers and to sampled entities."""

from torch import Tensor
from torch.nn.functional import logsigmoid, smooth_l1_loss, softplus

MASKED = -1e4  # a logit whose exponential is zero; minus infinity would give NaN where all are masked


def negative_sampling_loss(positives: Tensor, negatives: Tensor, is_answer: Tensor, gamma: float) -> Tensor:
    """Ren et al., eq. 4. `positives` is (queries, answers); the next two are (queries, negatives)."""
    wrong = ~is_answer
    repulsion = (logsigmoid(negatives - gamma) * wrong).sum(1) / wrong.sum(1).clamp(min=1)
    return -logsigmoid(gamma - positives).mean(1) - repulsion


def rival_mass(negatives: Tensor, is_answer: Tensor, log_odds: Tensor) -> Tensor:
    """The log of the sum of exp(-distance) over wrong entities, corrected for how often each is drawn."""
    return (-negatives - log_odds).masked_fill(is_answer, MASKED).logsumexp(1)


def sampled_softmax_loss(positives: Tensor, rivals: Tensor) -> Tensor:
    """Cross-entropy of each answer against the wrong entities. `rivals` is their `rival_mass`."""
    return softplus(rivals[:, None] + positives).mean(1)


def alignment_loss(rivals: Tensor, answer_counts: Tensor) -> Tensor:
    """A softmax lets each query's distances shift freely, but a union compares them across its branches.

    So pull the queries onto one scale, on which those with more known answers expect more missing ones.
    """
    levels, has_rivals = rivals - 0.5 * answer_counts.log(), rivals > MASKED / 2
    usual = (levels.detach() * has_rivals).sum() / has_rivals.sum().clamp(min=1)
    return smooth_l1_loss(levels, usual.expand_as(levels), reduction="none") * has_rivals
