"""Check that exact answering gives `known` and `hard` for every query of the given benchmark folders.

python benchmarks/exact_answers.py DATA/fb15k-237 DATA/nell995 DATA/fb15k
"""

import json
import sys
from pathlib import Path

import numpy as np

from query2box.model.graph import build_graph
from query2box.model.limits import Limits
from query2box.model.request import parse_request
from query2box.model.resolve import resolve
from query2box.model.vocabulary import Vocabulary
from query2box.training.reading.text import read_text


def check(folder: Path) -> int:
    rows = {
        split: [line.split("\t") for line in read_text(folder / f"{split}.tsv").splitlines()]
        for split in ("train", "valid", "test")
    }
    heads, relations, tails = map(set, zip(*(row for split in rows.values() for row in split), strict=True))
    names = [sorted(heads | tails), sorted(relations)]
    vocabularies = [Vocabulary.build("id", ids, [""] * len(ids), [[]] * len(ids)) for ids in names]
    entity, relation = ({id: number for number, id in enumerate(ids)} for ids in names)
    facts, graphs = set(), {}
    for split in rows:
        facts |= {(entity[head], relation[name], entity[tail]) for head, name, tail in rows[split]}
        graphs[split] = build_graph(np.array(list(facts), np.int32), len(entity), len(relation))

    failures = 0
    for path in sorted(folder.glob("*.jsonl.gz")):
        before, after = ("train", "valid") if "valid" in path.name else ("valid", "test")
        lines, wrong = read_text(path).splitlines(), 0
        for line in map(json.loads, lines):
            query = resolve(parse_request({"query": line["query"]}), *vocabularies, Limits())
            known = graphs[before].answers(query)
            hard = np.setdiff1d(graphs[after].answers(query), known, assume_unique=True)
            wrong += len(known) != line["known"] or hard.tolist() != sorted(map(entity.get, line["hard"]))
        print(f"{folder.name}/{path.name}: {len(lines) - wrong:,} of {len(lines):,} queries agree")
        failures += wrong
    return failures


if __name__ == "__main__":
    sys.exit(sum(check(Path(folder)) for folder in sys.argv[1:]) > 0)
