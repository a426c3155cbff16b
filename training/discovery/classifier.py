"""The piecewise convolutional network (PCNN) that reads a sentence and guesses its relation."""

import torch
from torch import Tensor, nn

from query2box.training.discovery.corpus import NOTHING, RARE_WORD, TAIL, Corpus

REACH = 4  # words on each side of a mention. Those further off say more of the topic than of the relation.
_WIDTH = 3
_FILTERS = 64
_WORD_DROPOUT = 0.1


def pieces(corpus: Corpus, rows: Tensor) -> list[Tensor]:
    """The tokens before, between and after the mentions, each with the marks that bound it."""
    first, second = corpus.mentions[rows].sort().values.split(1, 1)
    steps = torch.arange(REACH + 1)
    # A long middle keeps its two ends.
    middle = torch.cat([first + steps, (second - REACH).maximum(first + REACH + 1) + steps], 1)
    before, between, after = (
        corpus.tokens_at(rows, places) for places in (first - REACH + steps, middle, second + steps)
    )
    return [before, between.where(middle <= second, NOTHING), after]


class Classifier(nn.Module):
    def __init__(self, word_vectors: Tensor, relations: int) -> None:
        super().__init__()
        self.words = nn.Parameter(word_vectors.clone())
        self.filters = nn.ModuleList(nn.Linear(_WIDTH * word_vectors.shape[1], _FILTERS) for _ in range(3))
        self.output = nn.Linear(3 * _FILTERS, relations)

    def forward(self, pieces: list[Tensor]) -> Tensor:
        """Each sentence's log-probability of each relation."""
        pooled = []
        for filters, tokens in zip(self.filters, pieces, strict=True):
            if self.training:
                tokens = tokens.masked_fill(
                    (torch.rand(tokens.shape) < _WORD_DROPOUT) & (tokens > TAIL), RARE_WORD
                )
            windows = self.words.index_select(0, tokens.unfold(1, _WIDTH, 1).flatten().long())
            pooled.append(filters(windows.view(len(tokens), -1, _WIDTH * self.words.shape[1])).amax(1))
        logits: Tensor = self.output(torch.cat(pooled, 1).tanh())
        return logits.log_softmax(1)
