"""A file of sentences with linked entities: one JSON object a line."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic.dataclasses import dataclass

from query2box.model.errors import InputError, quoted
from query2box.training.reading.cells import EXACT_FLOATS
from query2box.training.reading.columns import BLANK, tidy
from query2box.training.reading.text import choose_encoding, error_at, open_text

LETTER = r"[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]"  # of a script that puts spaces between words
_TWO_LETTERS = re.compile(LETTER * 2)
_EXAMPLE = (
    '{"text": "Al met Bo.", "head": {"id": "al", "span": [0, 2]}, "tail": {"id": "bo", "span": [7, 9]}}'
)
_SPAN_RULE = "A span is [start, end] in characters, from 0, with the end left out."
_LINES_SHOWN = 10
_NUMBERS_AS_TEXT = ConfigDict(coerce_numbers_to_str=True)


def _as_exported(name: object) -> object:
    """Data frames write a whole number as 7157.0, and a gap as NaN."""
    if not isinstance(name, float):
        return name
    if abs(name) >= EXACT_FLOATS:
        raise ValueError(f"the id {name} is stored as a number, and has lost digits. Write it as text.")
    return int(name) if name.is_integer() else "" if math.isnan(name) else name


Name = Annotated[str, BeforeValidator(_as_exported), AfterValidator(tidy)]


@dataclass(frozen=True, slots=True, config=_NUMBERS_AS_TEXT)
class Mention:
    id: Name
    span: tuple[int, int]


@dataclass(frozen=True, slots=True, config=_NUMBERS_AS_TEXT)
class Sentence:
    text: str
    head: Mention
    tail: Mention
    relation: Name | None = None  # for scoring only

    @property
    def head_is_first(self) -> bool:
        return self.head.span < self.tail.span

    def words_of(self, mention: Mention) -> str:
        return self.text[slice(*mention.span)]

    def pieces(self) -> tuple[str, str, str]:
        """The text before, between and after the two mentions."""
        first, second = sorted([self.head.span, self.tail.span])
        return self.text[: first[0]], self.text[first[1] : second[0]], self.text[second[1] :]

    def spans_fit_words(self) -> bool:
        mentions = self.words_of(self.head), self.words_of(self.tail)
        cuts = (
            edge and _TWO_LETTERS.match(self.text, edge - 1) for edge in (*self.head.span, *self.tail.span)
        )
        return not any(cuts) and all(words == words.strip() for words in mentions)

    @model_validator(mode="after")
    def _check_mentions(self) -> Self:
        for role, mention in (("head", self.head), ("tail", self.tail)):
            start, end = mention.span
            if not mention.id:
                raise ValueError(f"the {role}'s id is empty. Give the entity an id.")
            if not (0 <= start < end <= len(self.text) and self.words_of(mention).strip()):
                raise ValueError(
                    f"the {role}'s span [{start}, {end}] marks no words in a text of "
                    f"{len(self.text)} characters. {_SPAN_RULE}"
                )
        first, second = sorted([self.head.span, self.tail.span])
        if second[0] < first[1]:
            raise ValueError(
                f"the spans {list(first)} and {list(second)} overlap. Mark two separate mentions."
            )
        return self


class Reading(NamedTuple):
    sentences: list[Sentence]
    notes: list[str]


def read_sentences(path: Path, encoding: str | None = None, skip_bad_lines: bool = False) -> Reading:
    kept: dict[int, Sentence] = {}
    problems, loops = [], []
    for line, found in _parse_lines(path, encoding):
        if isinstance(found, InputError):
            problems.append(str(found))
        elif found.head.id == found.tail.id:
            loops.append(line)
        else:
            kept[line] = found

    notes = []
    if problems:
        notes = problems[:_LINES_SHOWN]
        if not (skip_bad_lines and kept):
            mend = "Mend them, or add --skip-bad-lines." if kept else f"Write each line like {_EXAMPLE}"
            raise InputError("\n".join([*notes, f"Bad lines: {len(problems):,}. {mend}"]))
        notes.append(f"Bad lines left out: {len(problems):,}.")
    if not kept:
        raise InputError(f"{path}: no sentence links two different entities. Write each line like {_EXAMPLE}")
    if loops:
        notes.append(f"Left out, as head and tail are one entity: {len(loops):,}, first at line {loops[0]}.")
    return Reading(list(kept.values()), [*notes, *_doubts_about_spans(kept)])


def _parse_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, Sentence | InputError]]:
    parse = TypeAdapter(Sentence).validate_json
    with open_text(path, choose_encoding(path, encoding)) as text:
        for line, record in enumerate(text, 1):
            if record := record.strip(BLANK):
                try:
                    yield line, parse(record)
                except ValidationError as error:
                    yield line, error_at(path, line, _problem(error))


def _problem(error: ValidationError) -> str:
    first = error.errors()[0]
    place = [name for name in first["loc"] if isinstance(name, str)]
    field = ".".join(place)
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if first["type"] == "json_invalid":
        cause = first["ctx"]["error"].replace("line 1 column", "column")
        return f"not valid JSON ({cause}). Write one whole object on each line."
    if not place:
        return "not a JSON object. Write one object on each line, with no array round them."
    if first["type"] == "missing" and len(place) == len(first["loc"]):
        return f"there is no {field}. Add it."
    if place[-1] == "span":
        return f"{field} is not two whole numbers. {_SPAN_RULE}"
    return f"{field} must be {'an object with an id and a span' if field in ('head', 'tail') else 'text'}."


def _doubts_about_spans(kept: dict[int, Sentence]) -> Iterator[str]:
    """Spans that count bytes or words, or include their end, still fit the text."""
    if lines := [line for line, sentence in kept.items() if not sentence.spans_fit_words()]:
        sentence = kept[lines[0]]
        head, tail = (quoted(sentence.words_of(mention)) for mention in (sentence.head, sentence.tail))
        yield (
            f"Kept, though a span cuts a word or takes in a space: {len(lines):,}, "
            f"first at line {lines[0]} ({head} and {tail}). {_SPAN_RULE}"
        )
