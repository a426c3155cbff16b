"""What was read, how, and what was left out."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from query2box.model.printable import printable

RARE_BELOW = 3  # facts
MIRRORS_SHOWN = 5


@dataclass(frozen=True)
class Dropped:
    reason: str
    rows: int
    first: str | None = None  # such as "line 7"

    def __str__(self) -> str:
        return f"{_counted(self.rows, 'row')}: {self.reason}" + (
            f", first at {self.first}" if self.first else ""
        )


@dataclass(frozen=True)
class Source:
    """How one file was read. `rows` counts those that were dropped too, but not the header."""

    path: str
    format: str
    encoding: str | None
    rows: int
    columns: dict[str, str] = field(default_factory=dict)  # by role
    ignored_columns: tuple[str, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()

    def lines(self) -> Iterator[str]:
        encoding = f", {self.encoding}" if self.encoding else ""
        yield f"Read {self.path}: {_counted(self.rows, 'row')}, {self.format}{encoding}"
        if self.columns:
            yield "  columns: " + ", ".join(f"{role} = {name}" for role, name in self.columns.items())
        if self.ignored_columns:
            yield "  ignored columns: " + ", ".join(self.ignored_columns)
        yield from (f"  dropped {dropped}" for dropped in self.dropped)
        yield from (f"  note: {note}" for note in self.notes)


@dataclass(frozen=True)
class Finding:
    count: int
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mirror:
    """This `share` of the facts of `relation` are stated again, from tail to head, by `mirror`."""

    relation: str
    mirror: str
    share: float

    def __str__(self) -> str:
        how = "is symmetric" if self.relation == self.mirror else f"is mirrored by {self.mirror}"
        return f"{self.relation} {how} ({self.share:.0%})"


@dataclass(frozen=True)
class Leaks:
    """How far a given valid or test file is from a fair test."""

    facts: int
    repeated: int  # also in train; for the test file, in train or valid
    mirrored: int  # a known fact links the same two entities the other way round
    unseen: int  # with an entity or a relation that no known fact has


@dataclass(frozen=True)
class Report:
    sources: dict[str, Source]  # by part: train, valid, test, labels, types
    facts: int
    entities: int
    relations: int
    train_facts: int
    valid_facts: int
    valid_is_given: bool
    labelled: int  # entities and relations
    typed: int
    duplicates: int
    self_loops: int
    leaks: dict[str, Leaks]  # by part: valid, test
    mirrors: tuple[Mirror, ...]
    rare_entities: Finding
    look_alike_entities: Finding
    look_alike_relations: Finding
    mangled_ids: Finding
    ids_told_apart_by_type: Finding

    def lines(self) -> list[str]:
        """Plain text. Control characters from the user's files are shown as escapes."""
        sources = [line for source in self.sources.values() for line in source.lines()]
        return [printable(line) for line in (*sources, *self._graph_lines(), *self._split_lines())]

    def _graph_lines(self) -> Iterator[str]:
        entities = _counted(self.entities, "entity", "entities")
        yield f"Graph: {_counted(self.facts, 'fact')}, {entities}, {_counted(self.relations, 'relation')}"
        findings = {
            "ids with a label": Finding(self.labelled),
            "ids with a type": Finding(self.typed),
            "duplicate facts, kept once": Finding(self.duplicates),
            "self-loops, kept": Finding(self.self_loops),
            "ids written type:id, as the id alone has several types": self.ids_told_apart_by_type,
            f"entities in fewer than {RARE_BELOW} training facts, too rare to learn well": self.rare_entities,
            "entity ids that differ only by case or spacing, kept apart": self.look_alike_entities,
            "relation ids that differ only by case or spacing, kept apart": self.look_alike_relations,
            "ids that may mark a gap, or a spreadsheet may have mangled, kept": self.mangled_ids,
            "relations that mirror each other": Finding(len(self.mirrors)),
        }
        for title, finding in findings.items():
            if finding.count:
                more = "; ..." if finding.count > len(finding.examples) else ""
                examples = f" ({'; '.join(finding.examples)}{more})" if finding.examples else ""
                yield f"  {title}: {finding.count:,}{examples}"
        yield from (f"    {mirror}" for mirror in self.mirrors[:MIRRORS_SHOWN])

    def _split_lines(self) -> Iterator[str]:
        if self.valid_facts:
            origin = "from the valid file" if self.valid_is_given else "held out"
            yield f"Split: {self.train_facts:,} to train on, {self.valid_facts:,} {origin}"
        else:
            yield "Split: the graph is too small or too sparse to hold facts out, so accuracy is unmeasured"
        for part, leaks in self.leaks.items():
            problems = {
                "already known, so "
                + ("removed from valid" if part == "valid" else "leaked"): leaks.repeated,
                "whose mirror image is known, which flatters the score": leaks.mirrored,
                "with an id that the known facts lack": leaks.unseen,
            }
            for problem, count in problems.items():
                if count:
                    yield f"  {part} facts {problem}: {count:,} of {leaks.facts:,}"


def _counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
