"""The names of a graph's entities, or of its relations: ids, labels and types."""

import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

import numpy as np

from query2box.model.arrays import Ids, Offsets
from query2box.model.errors import QueryError, did_you_mean, quoted
from query2box.model.name_search import fold, index_trigrams, shortlist, similarity
from query2box.model.strings import Lists, Strings

_LEAST_SIMILARITY = 65
_SHORTLIST = 200


@dataclass(frozen=True)
class Vocabulary:
    """Everything else knows an entity or a relation by its position here."""

    kind: str  # "entity" or "relation"
    ids: Strings  # sorted
    labels: Strings  # empty where none was given
    type_names: Strings  # sorted
    types: Lists  # for each id
    type_members: Lists  # for each type
    trigrams: Lists

    @classmethod
    def build(cls, kind: str, ids: list[str], labels: list[str], types: list[list[str]]) -> "Vocabulary":
        """From three lists that line up, sorted by id."""
        numbers = {name: i for i, name in enumerate(sorted({name for names in types for name in names}))}
        pairs = [(owner, numbers[name]) for owner, names in enumerate(types) for name in names]
        owners, type_numbers = np.array(pairs, np.int32).reshape(-1, 2).T
        return cls(
            kind,
            Strings.of(ids),
            Strings.of(labels),
            Strings.of(numbers),
            Lists.grouped(owners, type_numbers, len(ids)),
            Lists.grouped(type_numbers, owners, len(numbers)),
            index_trigrams(f"{label} {id}" for id, label in zip(ids, labels, strict=True)),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def label(self, position: int) -> str:
        return self.labels[position] or self.ids[position]

    def types_of(self, position: int) -> list[str]:
        return [self.type_names[number] for number in self.types[position].tolist()]

    def position(self, id: str, path: str, error: type[QueryError] = QueryError) -> int:
        position = _find(self.ids, id)
        if position is None:
            hint = "".join(map(self._suggestion, self.search(id, 1)))
            raise error(f"unknown_{self.kind}", f"No {self.kind} {quoted(id)}.{hint}", path)
        return position

    def of_type(self, name: str, path: str) -> Ids:
        number = _find(self.type_names, name)
        if number is None:
            hint = did_you_mean(get_close_matches(name[:100], list(islice(self.type_names, 5000)), 1))
            hint = hint if len(self.type_names) else " This model was trained without types."
            raise QueryError("unknown_type", f"No type {quoted(name)}.{hint}", path)
        return self.type_members[number]

    def search(self, text: str, limit: int) -> list[int]:
        """The best matches by id or label, best first. An exact id leads."""
        wanted = fold(text[:200])
        scores = {
            position: max(
                similarity(wanted, fold(names[position][:500])) for names in (self.ids, self.labels)
            )
            for position in shortlist(self.trigrams, wanted, self._lengths, limit + _SHORTLIST)
        }
        if (exact := _find(self.ids, text)) is not None:
            scores[exact] = float("inf")
        matches = [position for position, score in scores.items() if score >= _LEAST_SIMILARITY]
        return sorted(matches, key=lambda position: (-scores[position], position))[:limit]

    def _suggestion(self, position: int) -> str:
        """With the label, where the id alone would not show why it was suggested."""
        id, label = self.ids[position], self.label(position)
        return did_you_mean([id]) + ("" if fold(id) == fold(label) else f" Its label is {quoted(label)}.")

    @cached_property
    def _lengths(self) -> Offsets:
        label_lengths = np.diff(self.labels.starts)
        return np.where(label_lengths, label_lengths, np.diff(self.ids.starts))


def _find(names: Strings, name: str) -> int | None:
    return names.find(unicodedata.normalize("NFC", name))  # as the readers store names
