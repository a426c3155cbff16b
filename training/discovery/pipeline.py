"""From a file of sentences to a folder of facts."""

from dataclasses import dataclass
from pathlib import Path

from query2box.model.errors import InputError, SettingError
from query2box.training.discovery.agreement import Agreement, agreement
from query2box.training.discovery.corpus import Corpus
from query2box.training.discovery.learning import learn
from query2box.training.discovery.naming import entity_labels
from query2box.training.discovery.output import check_folder, write_folder
from query2box.training.discovery.relations import Relation, found_relations
from query2box.training.discovery.sentences import read_sentences
from query2box.training.terminal import Terminal


@dataclass(frozen=True)
class DiscoverOptions:
    relations: int = 10
    min_confidence: float = 0.0
    seed: int = 0
    steps: int | None = None
    encoding: str | None = None
    skip_bad_lines: bool = False
    overwrite: bool = False


@dataclass(frozen=True)
class Discovery:
    relations: list[Relation]
    pairs: int
    scored: int  # the sentences that have a `relation`
    scores: dict[str, Agreement]  # by what gave each of them its relation; empty if none has one


def discover(path: Path, out: Path, options: DiscoverOptions, terminal: Terminal) -> Discovery:
    check_folder(out, options.overwrite)
    sentences, notes = read_sentences(path, options.encoding, options.skip_bad_lines)
    corpus = Corpus.of(sentences)
    pairs, entities = len(corpus.pairs), len(corpus.entity_ids)
    terminal.say(*notes, f"Read {len(corpus):,} sentences about {pairs:,} pairs of {entities:,} entities.")
    if pairs < options.relations:
        raise InputError(
            f"{path}: too few pairs of entities ({pairs:,}) for {options.relations} relations. "
            "Add sentences, or lower --relations."
        )

    beliefs = learn(corpus, options.relations, options.seed, options.steps, terminal)
    relations = found_relations(sentences, corpus, beliefs, options.min_confidence)
    if not relations:
        raise SettingError(
            f"No fact reaches --min-confidence {options.min_confidence}: "
            f"the surest has {float(beliefs.of_pairs.max()):.3f}. Lower it."
        )
    write_folder(out, relations, entity_labels(sentences), options.overwrite)

    rows = [row for row, sentence in enumerate(sentences) if sentence.relation]
    true = [sentences[row].relation for row in rows]
    guesses = {
        "its pair's fact": beliefs.of_pairs.argmax(1)[corpus.pair_of],
        "its words alone": beliefs.of_sentences.argmax(1),
    }
    scores = {source: agreement(guess[rows].tolist(), true) for source, guess in guesses.items() if rows}
    return Discovery(relations, pairs, len(rows), scores)
