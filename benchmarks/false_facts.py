"""How well `probability` tells a graph's unseen true facts from plausible ones that are verified to be false.

python benchmarks/false_facts.py MODEL DATA/codex-s
"""

import sys
from pathlib import Path

import numpy as np

from query2box import Engine, entity


def probabilities(engine: Engine, method: str, file: Path) -> np.ndarray:
    """Of each fact's tail, as an answer to its head and relation."""
    found = []
    for head, relation, tail in (line.split("\t") for line in file.read_text().splitlines()):
        answers = engine.query(entity(head).follow(relation), method=method, among=[tail]).answers
        found.append(answers[0].probability if answers else 0)
    return np.array(found)


def main(folder: str, data: str) -> None:
    engine = Engine.load(folder)
    for method in ("box", "beam"):
        true, false = (
            probabilities(engine, method, Path(data, f"test{kind}.tsv")) for kind in ("", "-false")
        )
        area = np.mean(np.sign(true[:, None] - false) + 1) / 2
        means = f"{true.mean():.3f} for the true and {false.mean():.3f} for the false"
        print(f"{method}: area under the ROC curve {area:.3f}; mean probability {means}")


if __name__ == "__main__":
    main(*sys.argv[1:])
