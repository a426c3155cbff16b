"""Word vectors from the input itself: words with the same neighbours get like vectors."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from query2box.training.discovery.corpus import NOTHING, Corpus

WORD_DIM = 32
_NEIGHBOURS = 500  # only the most frequent words count as neighbours
_OFFSETS = (-1,), (1,), (-5, -4, -3, -2, 2, 3, 4, 5)  # the nearest tell a word's grammar, the rest its topic
_MOST_TOKENS = 10_000_000


def word_vectors(corpus: Corpus) -> Tensor:
    """A truncated SVD of how much more than by chance two words meet. Coordinates are near 1 in size."""
    stride = -(-len(corpus.tokens) // _MOST_TOKENS)
    affinities = []
    for offsets in _OFFSETS:
        met = torch.stack([_meetings(corpus, offset, stride) for offset in offsets]).sum(0).float()
        by_chance = met.sum(1, keepdim=True) * met.sum(0) / met.sum().clamp(min=1)
        affinities.append((met / (by_chance + 1e-9)).log1p())
    table = normalize(torch.cat(affinities, 1))  # (words, 3 * neighbours)
    axes, sizes, _ = torch.svd_lowrank(table - table.mean(0), min(WORD_DIM + 10, len(table)), niter=3)
    vectors = normalize((axes * sizes.sqrt())[:, :WORD_DIM]) * WORD_DIM**0.5
    vectors[NOTHING] = 0
    return pad(vectors, (0, WORD_DIM - vectors.shape[1]))


def _meetings(corpus: Corpus, offset: int, stride: int) -> Tensor:
    words, neighbours = corpus.tokens[::stride], corpus.tokens.roll(-offset)[::stride]
    cells = (words * _NEIGHBOURS + neighbours)[neighbours < _NEIGHBOURS]
    return cells.bincount(minlength=len(corpus.words) * _NEIGHBOURS).view(-1, _NEIGHBOURS)
