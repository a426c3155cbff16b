"""From probabilities to relations, each with its facts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from query2box.training.discovery.corpus import Corpus
from query2box.training.discovery.learning import Beliefs
from query2box.training.discovery.naming import telling_phrases
from query2box.training.discovery.sentences import Sentence

_PHRASES_IN_LABEL = 3


@dataclass(frozen=True)
class Fact:
    example: Sentence  # the one that most clearly states it; its head and tail are the fact's
    confidence: float
    sentences: int


@dataclass(frozen=True)
class Relation:
    id: str
    phrases: list[str]
    facts: list[Fact]  # the surest first

    @property
    def label(self) -> str:
        return " / ".join(self.phrases[:_PHRASES_IN_LABEL]) or self.id


def found_relations(
    sentences: Sequence[Sentence], corpus: Corpus, beliefs: Beliefs, min_confidence: float
) -> list[Relation]:
    """The largest first. Each pair has one fact, or none if it is too doubtful."""
    confidences, relation_of = beliefs.of_pairs.max(1)
    stated = relation_of[corpus.pair_of]
    examples = _clearest(corpus, beliefs.of_sentences.gather(1, stated[:, None])[:, 0])
    counts = corpus.pair_of.bincount().tolist()
    facts = defaultdict(list)
    for pair, (relation, confidence) in enumerate(
        zip(relation_of.tolist(), confidences.tolist(), strict=True)
    ):
        facts[relation].append(Fact(sentences[examples[pair]], round(confidence, 3), counts[pair]))

    phrases, prefix = telling_phrases(sentences, stated.tolist()), _free_prefix(corpus.entity_ids)
    found = []
    # Numbered before any fact is left out, so that --min-confidence changes no relation's id.
    for number, relation in enumerate(sorted(facts, key=lambda relation: -len(facts[relation])), 1):
        if kept := [fact for fact in facts[relation] if fact.confidence >= min_confidence]:
            kept.sort(key=lambda fact: (-fact.confidence, -fact.sentences))
            found.append(Relation(f"{prefix}{number}", phrases.get(relation, []), kept))
    return found


def _clearest(corpus: Corpus, clarity: Tensor) -> dict[int, int]:
    """Each pair's sentence with the highest clarity."""
    rising = clarity.argsort(stable=True)
    return dict(zip(corpus.pair_of[rising].tolist(), rising.tolist(), strict=True))


def _free_prefix(entity_ids: list[str]) -> str:
    """One file labels both entities and relations, so their ids must differ."""
    taken, prefix = {entity.rstrip("0123456789") for entity in entity_ids}, "relation_"
    while prefix in taken:
        prefix += "_"
    return prefix
