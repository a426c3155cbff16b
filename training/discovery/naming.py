"""Names for what was found: an entity's usual mention, and a relation's most telling phrases."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from unicodedata import category

from query2box.training.discovery.corpus import TOKEN
from query2box.training.discovery.sentences import Sentence

_WHOLE_GAP, _GAP_END = 5, 3  # tokens: a longer gap between the mentions is known by its last few
_LONGEST_NAME = 200


def one_line(text: str, limit: int = _LONGEST_NAME) -> str:
    """With no control characters, which a terminal might obey."""
    if not text.isprintable():
        text = "".join(" " if category(letter) in ("Cc", "Zl", "Zp") else letter for letter in text)
    text = " ".join(text.split())
    return text if len(text) <= limit else text[:limit] + "..."


def entity_labels(sentences: Sequence[Sentence]) -> dict[str, str]:
    mentions = Counter(
        (mention.id, sentence.words_of(mention))
        for sentence in sentences
        for mention in (sentence.head, sentence.tail)
    )
    # The most frequent comes last, and so stays.
    return {entity: one_line(words) for (entity, words), _ in reversed(mentions.most_common())}


def phrase(sentence: Sentence) -> str | None:
    """Such as `X was born in Y`, where X is the head. Punctuation alone tells a reader nothing."""
    gap = sentence.pieces()[1]
    starts = [token.start() for token in TOKEN.finditer(gap)]
    if len(starts) > _WHOLE_GAP:
        gap = " ... " + gap[starts[-_GAP_END] :]
    if not any(map(str.isalpha, gap)):
        return None
    return one_line(f"X{gap}Y" if sentence.head_is_first else f"Y{gap}X")


def telling_phrases(sentences: Sequence[Sentence], relations: Sequence[int]) -> dict[int, list[str]]:
    """For each relation, first the phrases that link many of its pairs, and few of any other's."""
    uses = dict.fromkeys(
        (words, relation, sentence.head.id, sentence.tail.id)
        for sentence, relation in zip(sentences, relations, strict=True)
        if (words := phrase(sentence))
    )
    anywhere, within = Counter(use[0] for use in uses), Counter(use[:2] for use in uses)
    ranked = defaultdict(list)
    for words, relation in sorted(
        within, key=lambda key: -within[key] * (within[key] / anywhere[key[0]]) ** 2
    ):
        ranked[relation].append(words)
    return ranked
