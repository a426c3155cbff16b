"""OBO, the format of most biomedical ontologies: a header, and then a stanza of `tag: value` lines a term."""

import re
from collections.abc import Iterator
from pathlib import Path

from query2box.training.reading.columns import Column, strings
from query2box.training.reading.report import Source
from query2box.training.reading.roles import FACTS
from query2box.training.reading.statements import Statements
from query2box.training.reading.text import choose_encoding, error_at, open_text

TAG = re.compile(r"([\w-]+):(.*)")
TRAILER = re.compile(r"\s(\{[^{}]*=[^{}]*\}\s*)?(!.*)?$")  # modifiers, and a comment
ESCAPE = re.compile(r"\\(.)")
USED = {"id", "name", "namespace", "default-namespace", "is_a", "relationship"}


def read_obo(path: Path, encoding: str | None) -> Statements:
    encoding = choose_encoding(path, encoding)
    facts: list[tuple[str, ...]] = []
    labels: dict[str, str] = {}
    types: dict[str, str] = {}
    ignored: set[str] = set()
    id = namespace = ""
    for line, stanza, tag, value in _tags(path, encoding):
        if tag not in USED:
            ignored.add(tag)
            continue
        words = ESCAPE.sub(r"\1", TRAILER.sub("", value)).split()
        match stanza, tag, words:
            case "", "default-namespace", [namespace]:
                pass
            case "[Term]", "id", [id]:
                types[id] = namespace
            case _, "id", [id]:
                pass
            case _, "name", _:
                labels[id] = " ".join(words)
            case "[Term]", "namespace", _:
                types[id] = " ".join(words)
            case "[Term]", "is_a", [parent]:
                facts.append((id, "is_a", parent))
            case "[Term]", "relationship", [relation, tail]:
                facts.append((id, relation, tail))
            case "[Term]", _, _:
                wanted = "a relation and an id" if tag == "relationship" else "one id"
                raise error_at(path, line, f"{tag} needs {wanted}. Put any comment after a '!'.")

    types = {id: name for id, name in types.items() if name}
    notes = [f"statements that give labels and types, not facts: {len(labels) + len(types):,}"]
    notes += [f"ignored tags: {', '.join(sorted(ignored))}"] if ignored else []
    return Statements(
        Source(str(path), "OBO", encoding, len(facts) + len(labels) + len(types), notes=tuple(notes)),
        {role: _column([fact[at] for fact in facts]) for at, role in enumerate(FACTS.required)},
        labels=((_column([*labels]), _column([*labels.values()])),),
        types=((_column([*types]), _column([*types.values()])),),
    )


def _tags(path: Path, encoding: str) -> Iterator[tuple[int, str, str, str]]:
    """Each line's number, stanza, tag and value. The header's stanza is empty."""
    stanza, is_first = "", False
    with open_text(path, encoding) as text:
        for number, line in enumerate(map(str.strip, text), 1):
            if line.startswith("["):
                stanza, is_first = line[: line.find("]") + 1], True
            elif found := TAG.match(line):
                if is_first and found[1] != "id":
                    raise error_at(path, number, "a stanza starts with its id. Move the id line here.")
                is_first = False
                yield number, stanza, found[1], found[2]
            elif line and not line.startswith("!"):
                raise error_at(path, number, "not valid OBO. Write 'tag: value', or a heading like [Term].")


def _column(texts: list[str]) -> Column:
    return Column.of(strings(texts)).tidied()[0]
