"""Each relation in words, with examples, so that a person can rename or drop it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from query2box.training.discovery.agreement import Agreement
from query2box.training.discovery.naming import one_line
from query2box.training.discovery.relations import Relation
from query2box.training.discovery.sentences import Sentence

_LISTED = 8
_CONTEXT = 80  # characters on each side of a mention
_PREFACE = """\
Relations guessed from text. Nobody has checked them: one may mix several meanings, and a fact may be wrong.
To rename a relation, edit its row at the top of labels.tsv. To drop it, delete its rows from facts.tsv.
X is the head and Y is the tail. The examples run evenly from the surest fact to the most doubtful."""


def summary(relations: list[Relation]) -> str:
    width = max(len(relation.id) for relation in relations)
    rows = (f"{relation.id:{width}}  {len(relation.facts):9,}  {relation.label}" for relation in relations)
    return "\n".join([f"{'relation':{width}}  {'facts':>9}  phrases (X is the head, Y the tail)", *rows])


def score_lines(scores: dict[str, Agreement], sentences: int) -> Iterator[str]:
    yield f"Against the `relation` of {sentences:,} sentences, in percent, with each sentence judged by:"
    for source, score in scores.items():
        f1, v, rand = (100 * figure for figure in score)
        yield f"  {source}: B-cubed F1 {f1:.1f}, V-measure {v:.1f}, adjusted Rand index {rand:.1f}"


def report(relations: list[Relation], labels: dict[str, str]) -> str:
    sections = ("\n".join(_section(relation, labels)) for relation in relations)
    return "\n\n".join([_PREFACE, summary(relations), *sections]) + "\n"


def _section(relation: Relation, labels: dict[str, str]) -> Iterator[str]:
    def commonest(entities: Iterable[str]) -> str:
        return ", ".join(
            f"{labels[entity]} ({times:,})" for entity, times in Counter(entities).most_common(_LISTED)
        )

    facts = relation.facts
    yield f"== {relation.id}: {len(facts):,} facts =="
    yield f"phrases: {' / '.join(relation.phrases[:_LISTED]) or 'none'}"
    yield f"heads:   {commonest(fact.example.head.id for fact in facts)}"
    yield f"tails:   {commonest(fact.example.tail.id for fact in facts)}"
    for place in sorted({step * (len(facts) - 1) // (_LISTED - 1) for step in range(_LISTED)}):
        yield f"  {facts[place].confidence:.2f}  {_marked(facts[place].example)}"


def _marked(sentence: Sentence) -> str:
    head, tail = f"[X {sentence.words_of(sentence.head)}]", f"[Y {sentence.words_of(sentence.tail)}]"
    first, second = (head, tail) if sentence.head_is_first else (tail, head)
    before, between, after = map(_shortened, sentence.pieces())
    return one_line(before + first + between + second + after, limit=10 * _CONTEXT)


def _shortened(piece: str) -> str:
    return piece if len(piece) < 2 * _CONTEXT else f"{piece[:_CONTEXT]} ... {piece[-_CONTEXT:]}"
