"""Sentences as arrays of numbers. Neither the mentions' words nor the `relation` field get this far."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
import torch
from torch import Tensor

from query2box.training.discovery.sentences import LETTER, Sentence

TOKEN = re.compile(rf"{LETTER}+|\S")
MARKS = ["<nothing>", "<head>", "<tail>", "<rare name>", "<rare word>"]  # no token is spelled like these
NOTHING, HEAD, TAIL, RARE_NAME, RARE_WORD = range(len(MARKS))
_VOCABULARY = 4000  # rarer words mostly give away which entity is meant, not how it is related
_CHUNK = 1024


@dataclass(frozen=True)
class Corpus:
    words: list[str]  # the marks, and then the most frequent first
    tokens: Tensor  # every sentence in turn, with a mark in place of each mention
    bounds: Tensor  # (sentences + 1,) where each starts in `tokens`
    mentions: Tensor  # (sentences, 2) where its head and its tail are in `tokens`
    entity_ids: list[str]
    pairs: Tensor  # (pairs, 2) each distinct head and tail
    pair_of: Tensor  # (sentences,)

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Self:
        spellings = defaultdict(count(len(MARKS)).__next__, zip(MARKS, count()))
        entities: dict[str, int] = defaultdict(count().__next__)
        pairs: dict[tuple[int, int], int] = defaultdict(count().__next__)
        spelled, bounds, pair_of = array("i"), [0], []
        for sentence in sentences:
            before, between, after = map(TOKEN.findall, sentence.pieces())
            first, second = (HEAD, TAIL) if sentence.head_is_first else (TAIL, HEAD)
            spelled.extend(
                map(spellings.__getitem__, [*before, MARKS[first], *between, MARKS[second], *after])
            )
            bounds.append(len(spelled))
            pair_of.append(pairs[entities[sentence.head.id], entities[sentence.tail.id]])

        words, word_of = _vocabulary(
            dict(zip(spellings, np.bincount(spelled, minlength=len(spellings)).tolist(), strict=True))
        )
        tokens = torch.from_numpy(np.array(word_of, np.int32)[spelled])
        mentions = torch.cat([(tokens == mark).nonzero() for mark in (HEAD, TAIL)], 1)
        return cls(
            words,
            tokens,
            torch.tensor(bounds),
            mentions,
            list(entities),
            torch.tensor(list(pairs)),
            torch.tensor(pair_of),
        )

    def __len__(self) -> int:
        return len(self.pair_of)

    def chunks(self) -> Sequence[Tensor]:
        """Every sentence's row, in runs that fit the processor's cache."""
        return tuple(torch.arange(len(self)).split(_CHUNK))

    def entities(self, rows: Tensor) -> Tensor:
        return self.pairs[self.pair_of[rows]]  # (rows, 2)

    def tokens_at(self, rows: Tensor, places: Tensor) -> Tensor:
        """For each row, the tokens at its `places`, or `NOTHING` outside its sentence."""
        inside = (self.bounds[rows, None] <= places) & (places < self.bounds[rows + 1, None])
        return self.tokens[places * inside].where(inside, NOTHING)


def _vocabulary(counts: dict[str, int]) -> tuple[list[str], list[int]]:
    """The words, and each spelling's place among them."""

    def usual_form(spelling: str) -> str:
        if spelling[0].isdigit():
            return "0" * min(len(spelling), 4)
        return spelling.lower() if counts.get(spelling.lower(), 0) > counts[spelling] else spelling

    forms = [usual_form(spelling) for spelling in counts]
    totals: Counter[str] = Counter()
    for form, times in zip(forms, counts.values(), strict=True):
        totals[form] += times
    words = list(dict.fromkeys([*MARKS, *(word for word, _ in totals.most_common(_VOCABULARY))]))
    places = dict(zip(words, count()))
    return words, [places.get(form, RARE_NAME if form[0].isupper() else RARE_WORD) for form in forms]
