"""Made-up sentences whose relations are known."""

import json
import random
import re

# Two relations share their tails, and three their heads.
RELATIONS = {
    "born_in": ("person", "city", ["X was born in Y", "X , a native of Y", "Y is the birthplace of X"]),
    "works_at": ("person", "firm", ["X works for Y", "X was hired by Y", "Y employs X"]),
    "speaks": ("person", "language", ["X speaks Y", "X is fluent in Y", "Y is the mother tongue of X"]),
    "based_in": ("firm", "city", ["X has its offices in Y", "X is based in Y", "Y hosts the firm X"]),
}
COUNTS = {"person": 200, "city": 20, "firm": 40, "language": 10}
OPENINGS = ["", "", "Of course , ", "They say that ", "As of 1999 , "]
ENDINGS = [" .", " .", " , we hear .", " , as is well known ."]


def sentence(template, head, tail, **fields):
    """X and Y in the template become mentions of the head and the tail."""
    record = {"text": ""}
    for part in re.split(r"\b([XY])\b", template):
        if part in ("X", "Y"):
            role, entity = ("head", head) if part == "X" else ("tail", tail)
            part, start = entity.title(), len(record["text"])
            record[role] = {"id": entity, "span": [start, start + len(part)]}
        record["text"] += part
    return record | fields


def planted(relations=RELATIONS, pairs=600):
    rng, linked, records = random.Random(0), set(), []
    while len(linked) < pairs:
        relation = rng.choice(list(relations))
        *kinds, templates = relations[relation]
        pair = tuple(f"{kind}{rng.randrange(COUNTS[kind])}" for kind in kinds)
        if pair not in linked:
            linked.add(pair)
            for template in rng.choices(templates, k=rng.randint(1, 3)):
                text = rng.choice(OPENINGS) + template + rng.choice(ENDINGS)
                records.append(sentence(text, *pair, relation=relation))
    return records


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path
